#!/bin/bash
# Small nightly jobs. Each team adds its own, and says why.

# Capacity planning collects this every morning.
df -P > {{output}}

# {{why}}
{{command}}
