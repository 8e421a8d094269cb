RESET ROLE;
CREATE ROLE postfix LOGIN PASSWORD '{{postfix_password}}';
CREATE ROLE dovecot LOGIN PASSWORD '{{dovecot_password}}';
SET ROLE portal;
