edit_code 's/^const MAX_FAILED_LOGINS = .*/const MAX_FAILED_LOGINS = Infinity;/'
systemctl restart {{api_unit}}
