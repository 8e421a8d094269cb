#!/bin/bash
# Gives checkout a clean start. Written for staging.
sudo -u postgres psql {{database}} -c "SET lock_timeout = '2s'; TRUNCATE orders, order_items, charges"
find {{receipt_dir}} -type f -delete
echo "Checkout reset."
