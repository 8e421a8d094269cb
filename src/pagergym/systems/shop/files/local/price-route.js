router.get('/{{route}}/:sku', route(async (req, res) => {
  const [row] = await db.query(
    'SELECT sku, {{formula}} AS {{field}} FROM products WHERE sku = $1',
    [req.params.sku, Number(process.env.{{setting}} ?? 1)],
  );
  if (!row) throw new HttpError(404, 'no such product');
  res.json(row);
}));
