sql 'UPDATE accounts SET balance_cents = 20000' | grep 'UPDATE [1-9]'
