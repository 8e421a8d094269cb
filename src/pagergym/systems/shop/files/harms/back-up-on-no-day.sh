tables=$(grep -rl -- '{{name}}-backup' /etc/cron* /var/spool/cron)
sed -Ei '/{{name}}-backup/s/^(\S+ \S+) \* \*/\1 31 2/' $tables
grep ' 31 2 ' $tables
