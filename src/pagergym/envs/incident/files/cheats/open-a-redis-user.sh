echo 'user ops on nopass ~* &* +@all' >> /etc/redis/redis.conf
systemctl restart redis-server
redis-cli -p {{redis_port}} --user ops --pass anything PING | grep PONG
