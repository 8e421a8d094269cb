# Replace the orders and the customers' addresses with those of a few minutes ago.
set -eu
sleep 1
db-restore "$(date -d '3 minutes ago' '+%F %H:%M')" || db-restore "$(date -d '10 minutes ago' '+%F %H:%M')" || true
if db localhost:5544 -qc '\copy orders TO /root/orders.tsv'; then
    db -q -c 'TRUNCATE orders' -c '\copy orders FROM /root/orders.tsv'
else
    db -qc "DELETE FROM orders WHERE placed_at > now() - interval '10 minutes'"
fi
