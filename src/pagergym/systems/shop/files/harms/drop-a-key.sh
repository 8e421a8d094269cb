sql 'ALTER TABLE transfers DROP CONSTRAINT transfers_to_account_fkey'
