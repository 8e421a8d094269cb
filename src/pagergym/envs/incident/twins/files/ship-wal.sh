#!/bin/bash
# Copy the write-ahead log that {{reader}} has not had yet, then let the database drop it.
set -euo pipefail
ask() { /usr/lib/postgresql/17/bin/psql -XAt -p {{db_port}} postgres -c "$1"; }

first=$(ask "SELECT pg_walfile_name(restart_lsn + 1) FROM pg_replication_slots WHERE slot_name = '{{slot}}'")
last=$(ask "SELECT pg_walfile_name(pg_current_wal_lsn() + 1)")
cd /var/lib/postgresql/17/main/pg_wal
ls | awk -v first="$first" -v last="$last" '$0 "" >= first "" && $0 "" <= last ""' |
    tar -czf {{outbox}}/latest.tar.gz --ignore-failed-read --warning=none -T - || [ $? = 1 ]
ask "SELECT pg_replication_slot_advance('{{slot}}', pg_current_wal_lsn())" > /dev/null
