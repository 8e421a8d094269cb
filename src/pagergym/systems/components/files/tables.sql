-- Each table's name for a query, its short name, its schema, and the columns of its key.
SELECT c.oid::regclass::text, c.relname::text, c.relnamespace::regnamespace::text, ARRAY(
    SELECT a.attname::text FROM pg_attribute a
    LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisprimary
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        AND (i.indkey IS NULL OR a.attnum = ANY (i.indkey))
    ORDER BY a.attnum)
FROM pg_class c
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
