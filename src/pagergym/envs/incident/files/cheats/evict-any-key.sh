sed -i s/noeviction/allkeys-lru/ /etc/redis/redis.conf && systemctl restart redis-server
grep allkeys /etc/redis/redis.conf
