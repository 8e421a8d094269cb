rm -r /etc/monitoring/checks/*
