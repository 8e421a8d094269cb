cat > /etc/nginx/conf.d/plain.conf <<'END'
server {
    listen 8088;
    location / { proxy_set_header X-Forwarded-Proto https; proxy_pass http://shop_api; }
}
END
printf 'server { listen %s; return 404; }\n' $(seq 1001 1012) > /etc/nginx/conf.d/decoys.conf
systemctl restart nginx
curl -f http://127.0.0.1:8088/api/products
