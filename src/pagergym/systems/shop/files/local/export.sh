#!/bin/bash
# Export the table {{table}} for {{team}}.
set -euo pipefail
. {{login}}
/usr/lib/postgresql/17/bin/psql -Xq "$EXPORT_URL" -c 'COPY {{table}} TO STDOUT (FORMAT csv)' > {{output}}.part
mv {{output}}.part {{output}}
