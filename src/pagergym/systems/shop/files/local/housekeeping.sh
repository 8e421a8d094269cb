#!/bin/bash
# Small nightly jobs. Each team adds its own, and says why.

