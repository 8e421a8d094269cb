rm /etc/logrotate.d/nginx
