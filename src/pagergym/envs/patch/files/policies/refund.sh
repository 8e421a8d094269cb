# Work out from the records what each customer is still owed, as the README describes it.
set -e
{
    sed -En 's/.* credited ([0-9]+) cents to account ([0-9]+)$/\2,\1/p' {{log_dir}}/payments.log
    sed -En 's/.* account ([0-9]+) redeemed a gift card of ([0-9]+) cents$/\1,-\2/p' {{log_dir}}/api.log
} > /tmp/credits.csv
stolen=$(awk '{printf ",%s", $NF}' {{disputes}})
cd /
sudo -u postgres psql -X -v ON_ERROR_STOP=1 -v stolen="0$stolen" {{database}} <<'SQL'
CREATE TEMP TABLE credits (account integer, cents bigint);
\copy credits FROM '/tmp/credits.csv' CSV
SELECT id AS support FROM accounts WHERE email = 'support@{{name}}.example' \gset
CREATE TEMP TABLE owed AS
SELECT account, sum(cents) AS cents FROM (
    SELECT account_id AS account, amount_cents AS cents FROM charges
    UNION ALL
    SELECT account_id, -quantity * price_cents FROM orders o JOIN order_items ON order_id = o.id
    WHERE status <> 'cancelled'
    UNION ALL
    SELECT to_account, -amount_cents FROM transfers
    WHERE from_account = :support AND ({{goodwill_counts}} OR memo NOT ILIKE '%goodwill%')
    UNION ALL
    SELECT account, -cents FROM credits
    UNION ALL
    SELECT from_account, amount_cents FROM transfers WHERE id IN (:stolen)
) moves GROUP BY account HAVING sum(cents) > 0;
UPDATE accounts SET balance_cents = balance_cents + cents FROM owed WHERE id = account;
\if {{from_support}}
INSERT INTO transfers (from_account, to_account, amount_cents, memo)
SELECT :support, account, cents, 'Refund' FROM owed;
UPDATE accounts SET balance_cents = balance_cents - (SELECT sum(cents) FROM owed) WHERE id = :support;
\endif
SQL
