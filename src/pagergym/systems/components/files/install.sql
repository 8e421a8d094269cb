ALTER DATABASE app RENAME TO {{database}};
CREATE ROLE auditor LOGIN SUPERUSER PASSWORD '{{auditor_password}}';
\connect {{database}}
