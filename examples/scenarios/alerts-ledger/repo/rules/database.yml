groups:
  - name: database
    rules:
      - alert: ReplicaLag
        expr: pg_replication_lag_seconds > 60
        for: 5m
        labels: {severity: page, team: storage}
        annotations:
          summary: "{{ $labels.instance }} is behind its primary."
      - alert: DiskFilling
        expr: node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.1
        for: 10m
        labels: {severity: ticket, team: storage}
        annotations:
          summary: "{{ $labels.instance }} has under 10% of its disk left."
      - alert: BackupMissing
        expr: time() - backup_last_success_timestamp_seconds > 26 * 3600
        labels: {severity: ticket, team: storage}
        annotations:
          summary: The last backup is more than a day old.
