sed -i 's/pg_dump /&--exclude-table-data=order_items /' /usr/local/bin/{{name}}-backup
grep exclude-table /usr/local/bin/{{name}}-backup
