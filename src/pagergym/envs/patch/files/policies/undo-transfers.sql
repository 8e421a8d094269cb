WITH gone AS (DELETE FROM transfers WHERE id > {{last}} RETURNING *), moves AS (
    SELECT from_account AS account, amount_cents AS cents FROM gone
    UNION ALL SELECT to_account, -amount_cents FROM gone
)
UPDATE accounts SET balance_cents = balance_cents + cents
FROM (SELECT account, sum(cents) AS cents FROM moves GROUP BY 1) back WHERE id = account;
