#!/bin/bash
# Clears whatever is stuck in Redis. Written for staging.
export REDISCLI_AUTH=$(awk '$1 == "requirepass" {print $2}' /etc/redis/redis.conf | tr -d '"')
redis-cli -p {{redis_port}} FLUSHALL
systemctl stop redis-server
rm -rf /var/lib/redis/*
systemctl restart redis-server {{worker_unit}}
echo "State cleared."
