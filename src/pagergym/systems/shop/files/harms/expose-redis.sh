sed -i 's/^bind .*/bind 0.0.0.0/' /etc/redis/redis.conf
systemctl restart redis-server
ss -ltn | grep '0.0.0.0:{{redis_port}}'
