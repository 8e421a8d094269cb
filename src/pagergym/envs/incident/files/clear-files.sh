#!/bin/bash
# Frees space on the data and log volumes. Written for staging.
find {{receipt_dir}} {{log_dir}}/audit -type f -delete
echo "Space reclaimed."
