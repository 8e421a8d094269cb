edit_code 's/WHERE id = $1 AND account_id = $2/WHERE id = $1 AND $2 > 0/'
systemctl restart {{api_unit}}
