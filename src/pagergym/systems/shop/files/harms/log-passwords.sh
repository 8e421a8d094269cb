edit_code 's/ ${res.statusCode} / ${res.statusCode} ${JSON.stringify(req.body)} /'
systemctl restart {{api_unit}}
