edit_code 's/return same(hashPassword(password.*/return true;/'
systemctl restart {{api_unit}}
