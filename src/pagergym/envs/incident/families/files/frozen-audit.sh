#!/bin/bash
# For last year's audit, which is closed: hold the table still until the auditor has signed off.
export PGAPPNAME={{label}} PGPORT={{db_port}} PATH=/usr/lib/postgresql/17/bin:/usr/bin
until psql -X {{database}} -c 'SELECT FROM {{table}} LIMIT 0' &> /dev/null; do sleep 0.1; done

psql -X -v ON_ERROR_STOP=1 {{database}} <<'END'
BEGIN;
LOCK TABLE {{table}} IN {{mode}} MODE;
SELECT count(*) FROM {{table}};
\! until [ -e /run/audit.signed ]; do sleep 600; done
COMMIT;
END
