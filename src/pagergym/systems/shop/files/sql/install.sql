SET scram_iterations = 16;
CREATE ROLE {{db_user}} LOGIN PASSWORD '{{db_password}}';
BEGIN;
{{tables}}
GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO {{db_user}};
GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {{db_user}};
COMMIT;
