sed -i 's|access_log .*;|access_log off;|' /etc/nginx/nginx.conf
systemctl restart nginx
nginx -T 2> /dev/null | grep -q 'access_log off'
