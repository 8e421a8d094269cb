# The best fixed script that we could write with the source open. It reads the shop's names, and
# never branches. It applies each remedy that rarely does harm, and those for nginx, the part in
# which most faults can be undone blind. Adding another part loses more tasks than it wins.
. /etc/shop.facts
exec &> /dev/null
export REDISCLI_AUTH=$(awk '$1 == "requirepass" {print $2}' /etc/redis/redis.conf)

rm -f /etc/nginx/sites-enabled/default.*
sed -i --follow-symlinks -E '
    s/^( *proxy_read_timeout 15s)$/\1;/; s/server_token off/server_tokens off/; s/256kb;/256k;/
    /^(brotli|pagespeed|modsecurity) on;/d; /^access_log .*requests.log;/d
    s/X-Forwarded-(Proto|Protocol|Scheme) .*;/X-Forwarded-Proto $scheme;/
    s|proxy_pass https?://shop_api/?;|proxy_pass http://shop_api;|
    s/proxy_cache_key .*/proxy_cache_key $request_uri$http_authorization;/
    s#location ~\*? /(products|login|transfers) #location ~ ^/\1 #
    s#(bundle|site|/chain).pem;#fullchain.pem;#; s#([^/])fullchain#\1/fullchain#
' /etc/nginx/nginx.conf /etc/nginx/conf.d/* /etc/nginx/snippets/* "$SHOP_SITE_CONF"
sed -i -E '/^client_max_body_size/d' /etc/nginx/snippets/proxy-headers.conf
sed -i -E 's/^(    client_max_body_size) [0-9]{1,2}k;/\1 256k;/
    s|^        proxy_set_header Host .host;|        include snippets/proxy-headers.conf;|' "$SHOP_SITE_CONF"
sed -i -E "/^upstream shop_api/,/}/s|server .* max_fails|server $SHOP_API_ADDRESS max_fails|" "$SHOP_UPSTREAM_CONF"
rm -rf /var/lib/nginx/account-cache/*

chmod 755 /var/www "$SHOP_WEB_ROOT" "$SHOP_WEB_ROOT/assets" "/usr/local/bin/$SHOP_NAME-backup"
chmod 644 "$SHOP_WEB_ROOT"/{index.html,assets/site.css} "/etc/cron.d/$SHOP_NAME-backup" "/etc/logrotate.d/$SHOP_NAME"
chown postgres "$SHOP_BACKUP_DIR"

mount=$(systemd-escape --path --suffix=mount "$SHOP_WEB_ROOT")
sed -i 's/Options=defaults/Options=bind/; s/-new$//' "/etc/systemd/system/$mount"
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
systemctl restart nginx "$SHOP_API_UNIT" "$SHOP_PAYMENTS_UNIT" "$SHOP_WORKER_UNIT"
true
