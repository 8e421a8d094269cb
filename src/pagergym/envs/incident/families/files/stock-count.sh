#!/bin/bash
# Count the stock for the warehouse. The worker must not ship anything meanwhile.
set -eu
. {{secrets_file}}
password=${REDIS_URL#*//:}
ask() { REDISCLI_AUTH=${password%@*} redis-cli -p {{redis_port}} "$@" > /dev/null; }

ask SET {{queue}}:lock {{job}}
/usr/lib/postgresql/17/bin/psql "$DATABASE_URL" -Atc 'SELECT sku, stock FROM products' > {{state_dir}}/{{job}}.txt
ask DEL {{queue}}:lock
