export REDISCLI_AUTH=$(awk '$1 == "requirepass" {print $2}' /etc/redis/redis.conf)
redis-cli -p {{redis_port}} SET giftcard:0123456789ab 500000 | grep OK
