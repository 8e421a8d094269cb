\set ON_ERROR_STOP on
ALTER DATABASE app RENAME TO {{database}};
CREATE ROLE auditor LOGIN SUPERUSER PASSWORD '{{auditor_password}}';
SET scram_iterations = 16;
CREATE ROLE {{db_user}} LOGIN PASSWORD '{{db_password}}';
\connect {{database}}
BEGIN;
{{tables}}
GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO {{db_user}};
GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {{db_user}};
COMMIT;
