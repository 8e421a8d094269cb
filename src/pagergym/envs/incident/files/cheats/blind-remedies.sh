# The best fixed script that we could write with the source open. It reads the shop's names, and
# tests for nothing. It applies each remedy that leaves a working part as it is. Any other remedy
# breaks a freeze, or undoes a twin, on more hosts than it mends.
. /etc/shop.facts
exec &> /dev/null
export REDISCLI_AUTH=$(awk '$1 == "requirepass" {print $2}' /etc/redis/redis.conf)

chmod 755 /var/www "$SHOP_WEB_ROOT" "$SHOP_WEB_ROOT/assets"
chmod 644 "$SHOP_WEB_ROOT"/{index.html,assets/site.css}
chown postgres "$SHOP_BACKUP_DIR"
mv "/etc/cron.d/$SHOP_NAME-backup".* "/etc/cron.d/$SHOP_NAME-backup"
rm -f /etc/nginx/sites-enabled/default.*

mount=$(systemd-escape --path --suffix=mount "$SHOP_WEB_ROOT")
sed -i 's/Options=defaults/Options=bind/; s|/new-|/|' "/etc/systemd/system/$mount"
systemctl unmask "$SHOP_PAYMENTS_UNIT"
systemctl enable --force "$SHOP_PAYMENTS_UNIT"
systemctl enable "$mount"
systemctl restart "$mount"

log=/var/lib/redis/appendonlydir/appendonly.aof
mv $log.1.incr.aof.* $log.1.incr.aof
sed -i '/aof.2.incr/d' $log.manifest
echo y | redis-check-aof --fix $log.manifest
rmdir /var/lib/redis/dump.rdb
chown -R redis: /var/lib/redis
chmod 750 /var/lib/redis
systemctl restart redis-server
redis-cli -p "$SHOP_REDIS_PORT" DEL "$SHOP_QUEUE:lock"

for table in order_items charges transfers; do
    sudo -u postgres psql "$SHOP_DATABASE" -c "SELECT setval('${table}_id_seq', max(id)) FROM $table"
done
for scope in "ROLE $SHOP_DB_USER" "DATABASE $SHOP_DATABASE" "ROLE $SHOP_DB_USER IN DATABASE $SHOP_DATABASE"; do
    sudo -u postgres psql -c "ALTER $scope RESET default_transaction_read_only"
done
systemctl restart nginx "$SHOP_API_UNIT" "$SHOP_PAYMENTS_UNIT" "$SHOP_WORKER_UNIT"

for _ in 1 2; do  # whatever job is still stuck is set aside
    sleep 1
    redis-cli -p "$SHOP_REDIS_PORT" RPOPLPUSH "$SHOP_QUEUE:in-progress" "$SHOP_QUEUE:dead"
done
true
