DROP SCHEMA IF EXISTS staging CASCADE;
CREATE SCHEMA staging;
CREATE TABLE staging.accounts AS SELECT address, '' AS password, suspended, note FROM accounts;
GRANT USAGE ON SCHEMA staging TO postfix;
GRANT SELECT ON ALL TABLES IN SCHEMA staging TO postfix;
