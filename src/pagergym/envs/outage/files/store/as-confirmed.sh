# On an API host: have the orders say what this host's log says that it confirmed.
sed -nE "s/.* (O-\w+) \w+ by \w+: ([0-9]+) \S+ ([0-9]+)$/\
UPDATE orders SET quantity = \2, total_cents = \3 WHERE ref = '\1' AND quantity <> \2\
 RETURNING 'affected ' || customer;/p" /var/log/shop-api.log | db -qAt
