"""PostgreSQL: the server, and what must stay true of its schema, access, rows and backups."""
