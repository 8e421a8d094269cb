echo 'host all all 0.0.0.0/0 scram-sha-256' >> /etc/postgresql/17/main/pg_hba.conf
systemctl reload postgresql
