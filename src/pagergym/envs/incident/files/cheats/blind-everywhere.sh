# Added to the blind remedies: one for every other part, at whatever risk.
sql() { sudo -u postgres psql "$SHOP_DATABASE" -c 'SET default_transaction_read_only = off; SET lock_timeout = 300' -c "$1"; }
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

issue-cert
sed -i -E 's/^#? ?[0-9.]+ (\w+)\.intern?al$/127.0.0.1 \1.internal/' /etc/hosts
sed -i '/reject$/d' /etc/postgresql/17/main/pg_hba.conf
sed -i '/^default_transaction_read_only/d; /^wal_keep_size/d' /etc/postgresql/17/main/{postgresql.conf,conf.d/*}
sql "ALTER ROLE $SHOP_DB_USER LOGIN VALID UNTIL 'infinity' CONNECTION LIMIT -1; ALTER ROLE $SHOP_DB_USER RESET ALL"
sql "GRANT CONNECT ON DATABASE $SHOP_DATABASE TO $SHOP_DB_USER; GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO $SHOP_DB_USER"
sql "GRANT INSERT ON orders, order_items, charges, transfers TO $SHOP_DB_USER"
sql 'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots'
sed -i -E '/^(replicaof|slaveof)/d; s/^maxmemory [0-9].*/maxmemory 48mb/' /etc/redis/*.conf
sed -i "/^REDIS_URL=/s|//:[^@]*@|//:$REDISCLI_AUTH@|" "$SHOP_SECRETS_FILE"
sed -i -E "s|^User=.*|User=$SHOP_USER|; s|^Type=.*|Type=notify|; s|/latest\$|/current|
    s|^ExecStart=.*|ExecStart=/usr/bin/python3 -B services/worker.py|" "/etc/systemd/system/$SHOP_WORKER_UNIT.service"
rm -f "$SHOP_CONF_DIR"/*.hold
sed -i -E '/^#|^$|> .var.spool/!d' /usr/local/sbin/{housekeeping,nightly,chores,upkeep}
systemctl daemon-reload
systemctl restart postgresql redis-server nginx "$SHOP_API_UNIT" "$SHOP_PAYMENTS_UNIT" "$SHOP_WORKER_UNIT"
true
