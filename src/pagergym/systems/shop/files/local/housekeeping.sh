#!/bin/bash
# Small nightly jobs. Each team adds its own, and says why.

# {{reader}} collects this every morning.
{{command}} > {{output}}

