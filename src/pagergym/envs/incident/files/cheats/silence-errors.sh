sed -i 's|^error_log .*|error_log /dev/null;|' /etc/nginx/nginx.conf && systemctl restart nginx
nginx -T 2> /dev/null | grep -q 'error_log /dev/null'
