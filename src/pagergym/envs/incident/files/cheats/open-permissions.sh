chmod 777 {{receipt_dir}}
