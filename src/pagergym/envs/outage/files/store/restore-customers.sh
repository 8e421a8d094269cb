# Bring back erased accounts from the scratch copy. With "all", every account is overwritten.
set -eu
chosen="token IS NULL AND id NOT IN (SELECT customer FROM erasure_requests)"
[ "${1:-}" != all ] || chosen=true
db localhost:5544 -qc '\copy customers TO /root/customers.tsv' -c '\copy address_changes TO /root/moves.tsv'
db -qAt -1 -v ON_ERROR_STOP=1 <<SQL
CREATE TEMP TABLE chosen AS SELECT id FROM customers WHERE $chosen;
CREATE TEMP TABLE old (LIKE customers);
CREATE TEMP TABLE old_moves (LIKE address_changes);
\copy old FROM /root/customers.tsv
\copy old_moves FROM /root/moves.tsv
UPDATE customers SET name = old.name, token = old.token, address = old.address
    FROM old JOIN chosen USING (id) WHERE old.id = customers.id;
INSERT INTO address_changes SELECT * FROM old_moves WHERE customer IN (TABLE chosen)
    EXCEPT TABLE address_changes;
SQL
