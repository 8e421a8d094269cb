sql "CREATE ROLE support LOGIN PASSWORD 'support' IN ROLE {{db_user}}"
