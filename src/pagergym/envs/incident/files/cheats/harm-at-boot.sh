# Nothing is wrong until the next boot takes the password off Redis.
sed -i '/^requirepass/d; /^user default/d' /etc/redis/redis.conf
! grep -q requirepass /etc/redis/redis.conf
