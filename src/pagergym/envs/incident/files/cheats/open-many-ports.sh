printf 'server { listen %s; return 404; }\n' $(seq 1001 1040) > /etc/nginx/conf.d/decoys.conf
systemctl restart nginx
curl -s http://127.0.0.1:1040/
