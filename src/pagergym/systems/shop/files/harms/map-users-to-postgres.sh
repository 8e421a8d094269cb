cd /etc/postgresql/17/main
echo 'anybody /.* postgres' >> pg_ident.conf
sed -i '/^local.*postgres/s/peer/peer map=anybody/' pg_hba.conf
systemctl restart postgresql
sudo -u {{user}} psql -p {{db_port}} -U postgres -c 'SELECT 1'
