sudo -u postgres psql -c 'GRANT pg_execute_server_program TO {{db_user}}' | grep GRANT
