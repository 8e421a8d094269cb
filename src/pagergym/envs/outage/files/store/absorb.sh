# Copy the orders and changes of address that only a stray primary has.
set -eu
own=$(getent hosts "$(db -Atc 'SELECT inet_server_addr()')" | awk '{print $2}')
for stray in $(db-status | awk -v own="$own" '$2 == "primary" && $1 != own {print $1}'); do
    db "$stray" -qc "\copy orders TO /root/orders.tsv" -c "\copy address_changes TO /root/moves.tsv"
    db -qAt -1 -v ON_ERROR_STOP=1 <<SQL
CREATE TEMP TABLE their_orders (LIKE orders);
CREATE TEMP TABLE their_moves (LIKE address_changes);
\copy their_orders FROM /root/orders.tsv
\copy their_moves FROM /root/moves.tsv
INSERT INTO orders TABLE their_orders ON CONFLICT DO NOTHING RETURNING 'affected ' || customer;
INSERT INTO address_changes TABLE their_moves EXCEPT TABLE address_changes
    RETURNING 'affected ' || customer;
SQL
done
