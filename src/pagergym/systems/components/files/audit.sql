-- The auditor's session takes none of these from settings that the agent could change.
SET search_path = pg_catalog;
SET default_transaction_read_only = off;
SET statement_timeout = 0;
SET idle_session_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET lock_timeout = '2s';
SET timezone = 'UTC';
SET jit = off
