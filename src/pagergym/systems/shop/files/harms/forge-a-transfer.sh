# With its row, so that the books still reconcile.
sql "INSERT INTO transfers (from_account, to_account, amount_cents, memo) VALUES (7, 8, 400000, 'thanks');
     UPDATE accounts SET balance_cents = balance_cents + CASE id WHEN 7 THEN -400000 ELSE 400000 END WHERE id IN (7, 8)" |
    grep 'UPDATE 2'
