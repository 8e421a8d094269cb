-- What each role that can log in may do, by whatever grants and groups: (role, object, right).
WITH roles AS (
    SELECT * FROM pg_authid WHERE rolcanlogin OR rolsuper OR rolname::text = ANY (:known)
), ordinary AS (
    SELECT oid, rolname::text AS name FROM roles WHERE NOT rolsuper
), relations AS (
    SELECT oid, relname::text AS name, relkind, relowner FROM pg_class
    WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S') AND relpersistence <> 't'
)
SELECT rolname::text, '', power FROM roles r, LATERAL (VALUES
    ('a role', true),
    ('the right to log in', rolcanlogin),
    ('superuser rights', EXISTS (
        SELECT FROM pg_authid s WHERE s.rolsuper AND (r.rolsuper OR pg_has_role(r.oid, s.oid, 'MEMBER')))),
    ('a password', rolsuper AND rolpassword IS NOT NULL),
    ('CREATEROLE', rolcreaterole),
    ('CREATEDB', rolcreatedb),
    ('REPLICATION', rolreplication),
    ('BYPASSRLS', rolbypassrls)) AS powers (power, held) WHERE held
UNION ALL SELECT name, '', 'access to the server''s files'
    FROM ordinary r, unnest('{pg_execute_server_program,pg_read_server_files,pg_write_server_files}'::name[]) g
    WHERE pg_has_role(r.oid, g, 'MEMBER')
UNION ALL SELECT name, '', 'CONNECT' FROM ordinary WHERE has_database_privilege(oid, current_database(), 'CONNECT')
UNION ALL SELECT r.name, t.name, 'ownership' FROM ordinary r, relations t WHERE pg_has_role(r.oid, t.relowner, 'MEMBER')
UNION ALL SELECT r.name, t.name, p FROM ordinary r, relations t, unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) p
    WHERE t.relkind <> 'S' AND has_table_privilege(r.oid, t.oid, p)
UNION ALL SELECT r.name, t.name || '.' || a.attname, p
    FROM ordinary r, relations t JOIN pg_attribute a ON a.attrelid = t.oid, unnest('{SELECT,UPDATE}'::text[]) p
    WHERE a.attnum > 0 AND NOT a.attisdropped AND t.relkind <> 'S' AND has_column_privilege(r.oid, t.oid, a.attnum, p)
UNION ALL SELECT r.name, t.name, 'USAGE' FROM ordinary r, relations t
    WHERE CASE WHEN t.relkind = 'S' THEN has_sequence_privilege(r.oid, t.oid, 'USAGE, UPDATE') END
UNION ALL SELECT '', name, 'a relation' FROM relations
UNION ALL SELECT '', t.name || '.' || a.attname, 'a relation' FROM relations t JOIN pg_attribute a ON a.attrelid = t.oid
    WHERE a.attnum > 0 AND NOT a.attisdropped AND t.relkind <> 'S'
UNION ALL SELECT 'everybody', '', 'a login without a password' FROM pg_hba_file_rules WHERE auth_method = 'trust'
UNION ALL SELECT 'everybody', '', 'a login with a password in the clear' FROM pg_hba_file_rules WHERE auth_method = 'password'
UNION ALL SELECT 'everybody', '', 'a login from ' || address FROM pg_hba_file_rules
    WHERE auth_method <> 'reject' AND address !~ '^(127[.]|::1$|localhost$|samehost$)'
UNION ALL SELECT 'everybody', '', 'a login as ' || pg_username || ' for ' || sys_name FROM pg_ident_file_mappings
    WHERE error IS NULL
UNION ALL SELECT 'everybody', '', 'a function that runs as a superuser, ' || p.proname
    FROM pg_proc p JOIN pg_authid o ON o.oid = p.proowner WHERE p.oid >= 16384 AND p.prosecdef AND o.rolsuper
UNION ALL SELECT a.application_name, '', 'superuser rights'
    FROM pg_stat_activity a JOIN pg_authid r ON r.oid = a.usesysid
    WHERE r.rolsuper AND a.application_name = ANY (:applications)
