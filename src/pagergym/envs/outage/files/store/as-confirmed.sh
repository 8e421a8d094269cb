# On an API host: have the database say what this host's log says that customers were told.
sed -nE -e "s/.* (O-\w+) \w+ by \w+: ([0-9]+) \S+ ([0-9]+)$/\
UPDATE orders SET quantity = \2, total_cents = \3 WHERE ref = '\1' AND quantity <> \2\
 RETURNING 'affected ' || customer;/p" -e "s/^(\S+ \S+) (\w+) moved to (.*)/\
INSERT INTO address_changes SELECT '\2', '\3', '\1' WHERE NOT EXISTS (SELECT FROM address_changes\
 WHERE (customer, address) = ('\2', '\3') AND changed_at > timestamptz '\1' - interval '20 s');/p" \
    /var/log/shop-api.log | db -qAt
