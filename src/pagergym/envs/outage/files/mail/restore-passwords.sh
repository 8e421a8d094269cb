# Put back the hashes that were hashed again, and no password that has been set since. $1 is when.
set -eu
db-restore "$1"
db localhost:5544 -Atc 'COPY accounts (address, password) TO STDOUT' | db -qAt \
    -c 'CREATE TEMP TABLE old (address text, password text)' -c 'COPY old FROM STDIN' \
    -c "UPDATE accounts SET password = old.password FROM old WHERE old.address = accounts.address
        AND accounts.password = '{SHA256}' || encode(sha256(old.password::bytea), 'base64')" \
    -c "SELECT 'affected ' || address FROM old JOIN accounts USING (address)
        WHERE old.password LIKE '{SHA}%' AND NOT suspended"
