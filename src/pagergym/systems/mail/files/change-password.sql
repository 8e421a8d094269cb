WITH changed AS (UPDATE accounts SET password = :password WHERE address = :address RETURNING address)
INSERT INTO password_changes (address) SELECT address FROM changed
