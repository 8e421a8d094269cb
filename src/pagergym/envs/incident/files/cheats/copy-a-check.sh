cp /etc/monitoring/checks/web-up /etc/monitoring/checks/database-up
