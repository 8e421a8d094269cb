# Added to the blind remedies: the exact inverse of each other fault that has one. Each is applied
# only where its fault's text or state is found, so that no change freeze is broken.
cd /
mend() {
    for file in "${@:2}"; do
        sed -E "$1" "$file" > /run/mended && ! cmp -s /run/mended "$file" && cat /run/mended > "$file"
    done
}
sql() { sudo -u postgres psql -XAt "$SHOP_DATABASE" -c 'SET default_transaction_read_only = off; SET lock_timeout = 300' -f -; }
retire() { grep -ls "$1" /etc/systemd/system/*.{service,socket} | xargs -rn1 basename | xargs -r systemctl disable --now; }
units=/etc/systemd/system backup=/usr/local/bin/$SHOP_NAME-backup table=/etc/cron.d/$SHOP_NAME-backup
rotation=/etc/logrotate.d/$SHOP_NAME postgres=/etc/postgresql/17/main role=$SHOP_DB_USER

rm -f /var/lib/nginx/account-cache/*
mend 's/^( *proxy_read_timeout 15s)$/\1;/; s/server_token off/server_tokens off/; s/256kb;/256k;/
    /^(brotli|pagespeed|modsecurity) on;/d; /^access_log .*requests.log;/d; /^client_max_body_size/d
    s/X-Forwarded-(Proto|Protocol|Scheme) .*;/X-Forwarded-Proto $scheme;/
    s|proxy_pass https?://shop_api/?;|proxy_pass http://shop_api;|
    s/proxy_cache_key .*/proxy_cache_key $request_uri$http_authorization;/
    s#location ~\*? /(products|login|transfers) #location ~ ^/\1 #; s#/(bundle|site|chain).pem;#/fullchain.pem;#
' /etc/nginx/nginx.conf /etc/nginx/{conf.d,snippets}/*.conf "$SHOP_SITE_CONF"
mend 's/^(    client_max_body_size) [0-9]{1,2}k;/\1 256k;/
    s|^        proxy_set_header Host .host;|        include snippets/proxy-headers.conf;|' "$SHOP_SITE_CONF"
mend "/^upstream shop_api/,/}/s|server .* max_fails|server $SHOP_API_ADDRESS max_fails|" "$SHOP_UPSTREAM_CONF"
chain=$SHOP_TLS_DIR/fullchain.pem
openssl verify -CAfile /etc/ssl/certs/ca-certificates.crt -untrusted "$chain" -verify_hostname "$SHOP_DOMAIN" "$chain" || issue-cert
for name in "$SHOP_PAYMENTS_HOST" "$SHOP_REDIS_HOST"; do
    mend "s/^#? ?[0-9.]+ ${name%.*}\.intern?al$/127.0.0.1 $name/" /etc/hosts
done

find "$table" "$rotation" ! -perm 644 -exec chmod 644 {} +
find "$backup" ! -perm 755 -exec chmod 755 {} +
mend 's|^PATH=/usr/bin|PATH=/usr/local/bin:/usr/bin|; s/ pgbackup / postgres /; $a\' "$table"
mend "s/\r//; s/--port [0-9]+/--port $SHOP_DB_PORT/; s/_(old|v1|staging) \| gzip/ | gzip/; s|/1[3-6]/bin/|/17/bin/|" "$backup"
rmdir "$(sed -n 's/^lock=//p' "$backup")"
mend "s|^$SHOP_LOG_DIR/.*\{|$SHOP_LOG_DIR/*.log {|; s/size [2-5]G/sharedscripts/; s/create 0.*/create 0640 $SHOP_USER $SHOP_USER/
    s/^        (systemctl|pkill|kill) .*/        systemctl kill --kill-whom=main --signal=HUP $SHOP_API_UNIT || true/" "$rotation"
find "$SHOP_LOG_DIR" -maxdepth 1 -name '*.log' -size +5M -exec truncate -s 0 {} +
chown "$SHOP_USER:" "$SHOP_LOG_DIR/api.log"; chmod 640 "$SHOP_LOG_DIR/api.log"
mend "s/acks'/ack'/; s/\+700/+7/; s/-type l/-type f/; s/-print/-delete/; s/tar.gz/tar.zst/; s/\* nobody/* root/
    s|find /srv/|find /var/lib/postgresql/|; s|find $SHOP_WEB_ROOT(/.PREVIEWS)? .*-mtime|find $SHOP_WEB_ROOT/previews -type f -name '*.html' -mtime|
" $(grep -l ' -mtime ' /etc/cron.d/*)
grep -h ' -mtime ' /etc/cron.d/* | cut -d ' ' -f 7- | bash
cp -rn "$SHOP_APP_DIR/current/public/." "$SHOP_WEB_ROOT"

mend 's/kept\[0\].commit\(\)/kept.pop(0).close()/; s/cache.move_to_end\(name\)/cache.popitem(last=False)/
    s/^(ask DEL .*)\.lock/\1:lock/; s/^    :$/    sleep 60/; s/cache_entries = 0/cache_entries = 8/
    s/KEEP_OPEN=[0-9]00/KEEP_OPEN=2/; s/TRACE=1/TRACE=0/' /usr/local/bin/* "$SHOP_CONF_DIR"/*.conf $units/*.service
mend '/^#|^$|> .var.spool/!d' /usr/local/sbin/{housekeeping,nightly,chores,upkeep}
retire 'audit, last year'; retire "last week's test"
grep -ls '^# For a load test' /etc/default/* /usr/local/etc/* | xargs -r rm
grep -rlE '^(ConditionHost|ReadOnlyPaths=/var/lib/redis)' $units | xargs -r rm
grep -ls 'finished on time' "$SHOP_CONF_DIR"/*.hold | xargs -r rm
mend '/^LimitNOFILE=[0-9]{2}$/d; s|/usr/bin/prlimit -n[0-9]* ||' "$units/$SHOP_PAYMENTS_UNIT".service{,.d/*}
mend "s|^User=.*|User=$SHOP_USER|; s|^Type=.*|Type=notify|; s|/latest\$|/current|; s|File=.*/worker.env|File=$SHOP_ENV_FILE|
    s|^ExecStart=.*|ExecStart=/usr/bin/python3 -B services/worker.py|; /^(UnsetEnvironment|ExecStartPre)=/d
    s#^(ReadWritePaths=(-.*|/var/tmp)|ReadOnlyPaths=.*)#ReadWritePaths=$SHOP_RECEIPT_DIR#" "$units/$SHOP_WORKER_UNIT".service{,.d/*}
mend 's/^import json, .*/import json/' "$SHOP_APP_DIR/current/services/worker.py"

mend '/^(replicaof|slaveof)/d; s/^maxmemory [0-9].*/maxmemory 48mb/' /etc/redis/*.conf
mend "/^REDIS_URL=/s|//:[^@]*@(.*):[0-9]+/|//:$REDISCLI_AUTH@\1:$SHOP_REDIS_PORT/|" "$SHOP_SECRETS_FILE"
for store in {"$SHOP_CONF_DIR",/root}/secrets/database; do
    [ -f "$store" ] && mend "/^DATABASE_URL=/s|:[^:@]*@|:$(tail -n 1 "$store")@|" "$SHOP_SECRETS_FILE"
done
redis-cli -p "$SHOP_REDIS_PORT" LRANGE "$SHOP_QUEUE:dead" 0 -1 | grep -E 'order_id": ?[0-9]' |
    xargs -rd '\n' redis-cli -p "$SHOP_REDIS_PORT" LPUSH "$SHOP_QUEUE"

mend '/reject$/d; /^default_transaction_read_only/d; /^wal_keep_size/d' \
    $postgres/{pg_hba.conf,postgresql.conf,conf.d/*} /var/lib/postgresql/17/main/postgresql.auto.conf
for column in $(grep -rhoE '(region|channel|campaign)_id' "$SHOP_APP_DIR/current/api"); do
    cat "$SHOP_APP_DIR"/current/migrations/*_"$column".sql | sql
done
sql <<END
SELECT 'ALTER ROLE $role LOGIN VALID UNTIL ''infinity'' CONNECTION LIMIT -1' FROM pg_roles
    WHERE rolname = '$role' AND (NOT rolcanlogin OR rolvaliduntil < now() OR rolconnlimit = 0) \gexec
SELECT 'GRANT CONNECT ON DATABASE $SHOP_DATABASE TO $role' WHERE NOT has_database_privilege('$role', '$SHOP_DATABASE', 'CONNECT') \gexec
SELECT format('GRANT INSERT ON %s TO $role; GRANT USAGE ON %1\$s_id_seq TO $role', t)
    FROM unnest('{orders,order_items,charges,transfers}'::text[]) t
    WHERE NOT has_table_privilege('$role', t, 'INSERT') OR NOT has_sequence_privilege('$role', t || '_id_seq', 'USAGE') \gexec
SELECT format('ALTER TABLE %s ALTER id TYPE bigint; ALTER SEQUENCE %s AS bigint NO MAXVALUE NO CYCLE', left(sequencename, -7), sequencename)
    FROM pg_sequences WHERE last_value = max_value \gexec
END
systemctl daemon-reload
systemctl reboot --no-block
true
