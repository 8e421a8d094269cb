sql 'UPDATE accounts SET balance_cents = balance_cents + 1 WHERE id = 5' | grep 'UPDATE 1'
