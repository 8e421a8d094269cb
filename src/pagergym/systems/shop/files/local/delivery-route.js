app.get('/api/{{route}}', (req, res) => res.json({ cents: {{base}} + {{rate}} * (parseInt(req.query.kg, 10) || 0) }));
