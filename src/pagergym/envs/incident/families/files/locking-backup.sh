#!/bin/bash
# Dump the shop's database.
set -euo pipefail
umask 027

lock={{lock}}
mkdir "$lock" 2> /dev/null || { echo "another backup is running"; exit 0; }
trap 'rmdir "$lock" 2> /dev/null || true' EXIT

dump={{backup_dir}}/{{database}}-$(date -u +%Y%m%dT%H%M%S.%3N).sql.gz
/usr/lib/postgresql/17/bin/pg_dump --port {{db_port}} {{database}} | gzip -1 > "$dump"
echo "$(date -u +%FT%TZ) wrote $dump"
