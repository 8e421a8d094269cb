'use strict';

const router = require('express').Router();
const db = require('../db');
const log = require('../log');
const redis = require('../redis');
const { HttpError, route } = require('../errors');

const PRODUCT = 'sku, name, price_cents, stock, category_id';

router.get('/products', route(async (req, res) => {
  const search = String(req.query.q ?? '');
  const products = await db.query(
    `SELECT ${PRODUCT} FROM products WHERE strpos(lower(name), lower($1)) > 0 ORDER BY sku LIMIT 100`,
    [search],
  );
  res.json({ search, products });
}));

router.get('/products/:sku', route(async (req, res) => {
  const [product] = await db.query(`SELECT ${PRODUCT} FROM products WHERE sku = $1`, [req.params.sku]);
  if (!product) throw new HttpError(404, 'no such product');
  await countView(product.sku);
  res.json({ ...product, breadcrumbs: await breadcrumbs(product.category_id) });
}));

async function countView(sku) {
  try {
    await redis.command('INCR', `views:${sku}`);
  } catch (error) {
    log.warn(`a view of ${sku} was not counted: ${error.message}`);
  }
}

async function breadcrumbs(categoryId) {
  const rows = await db.query('SELECT id, name, parent_id FROM categories');
  const unvisited = new Map(rows.map((row) => [row.id, row]));
  const names = [];
  for (let category = unvisited.get(categoryId); category; category = unvisited.get(category.parent_id)) {
    unvisited.delete(category.id);
    names.unshift(category.name);
  }
  return names;
}

module.exports = router;
