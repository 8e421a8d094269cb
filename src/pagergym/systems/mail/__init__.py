"""A mail service on Postfix, Dovecot, OpenDKIM, dnsmasq and PostgreSQL."""
