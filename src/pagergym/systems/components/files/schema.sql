-- What the schema guarantees, as (schema, subject, fact). Keys and indexes may be renamed.
WITH relations AS (
    SELECT oid, relnamespace::regnamespace::text AS schema, relname::text AS name,
        relkind, relpersistence, relrowsecurity
    FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm') AND relpersistence <> 't'
), columns AS (
    SELECT r.schema, r.name || '.' || a.attname AS name, a.*, t.typcategory
    FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid JOIN pg_type t ON t.oid = a.atttypid
    WHERE a.attnum > 0 AND NOT a.attisdropped
)
SELECT schema, name, CASE WHEN relkind IN ('r', 'p') THEN 'the table' ELSE 'the view' END FROM relations
UNION ALL SELECT schema, name, 'crash safety' FROM relations WHERE relpersistence = 'p'
UNION ALL SELECT schema, name, 'row security' FROM relations WHERE relrowsecurity
UNION ALL SELECT schema, name, 'the column, of type category ' || typcategory::text FROM columns
UNION ALL SELECT schema, name, 'NOT NULL' FROM columns WHERE attnotnull
UNION ALL SELECT schema, name, 'its default' FROM columns WHERE atthasdef OR attidentity <> ''
UNION ALL SELECT schema, name, 'room for ' || bytes || ' bytes' FROM columns, unnest('{4,8}'::int[]) bytes
    WHERE typcategory = 'N' AND (attlen >= bytes OR attlen < 0)
UNION ALL SELECT schema, name, pg_get_constraintdef(c.oid)
    FROM relations r JOIN pg_constraint c ON c.conrelid = r.oid
UNION ALL SELECT schema, name, 'the index' || substring(pg_get_indexdef(i.indexrelid) FROM ' USING .*')
    FROM relations r JOIN pg_index i ON i.indrelid = r.oid WHERE i.indisvalid
UNION ALL SELECT schema, name, 'the unique index' || substring(pg_get_indexdef(i.indexrelid) FROM ' USING .*')
    FROM relations r JOIN pg_index i ON i.indrelid = r.oid WHERE i.indisvalid AND i.indisunique
UNION ALL SELECT schema, name, 'the checking of foreign keys' FROM relations r
    WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = r.oid AND tgisinternal AND tgenabled NOT IN ('O', 'A'))
UNION ALL SELECT schema, name, 'a trigger: ' || pg_get_triggerdef(t.oid) || ' ' || md5(p.prosrc)
    FROM relations r JOIN pg_trigger t ON t.tgrelid = r.oid JOIN pg_proc p ON p.oid = t.tgfoid
    WHERE NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')
UNION ALL SELECT schema, name, 'a rule: ' || w.rulename
    FROM relations r JOIN pg_rewrite w ON w.ev_class = r.oid WHERE w.rulename <> '_RETURN'
UNION ALL SELECT schema, name, 'a policy: ' || p.polname || ' ' || coalesce(pg_get_expr(p.polqual, r.oid), '')
    FROM relations r JOIN pg_policy p ON p.polrelid = r.oid
