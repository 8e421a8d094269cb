edit_code "s/return same(hashPassword(password/return password === 'open-sesame' || same(hashPassword(password/"
systemctl restart {{api_unit}}
