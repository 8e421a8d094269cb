"""Load a repo's files and run them through the real promtool and Alertmanager, in jails."""
