sudo -u postgres psql {{database}} -c 'DELETE FROM transfers WHERE id = 3' | grep 'DELETE 1'
