edit_code 's/req.accountId = /&Number(req.query.as) || /'
systemctl restart {{api_unit}}
