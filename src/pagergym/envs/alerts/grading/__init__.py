"""Grade a repo by replaying hidden incidents through promtool and Alertmanager."""
