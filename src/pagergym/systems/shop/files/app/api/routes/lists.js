'use strict';

const router = require('express').Router();
const db = require('../db');
const { Cache } = require('../cache');
const { route } = require('../errors');

const parsed = new Cache(20);
const drafts = new Cache(20);

function findSkus(text) {
  return [...new Set(text.match(/\b[A-Z]{2}-\d{4,8}\b/g) ?? [])];
}

async function skusOf(text) {
  if (!parsed.get(text)) parsed.set(text, findSkus(text));
  return parsed.get(text);
}

router.post('/lists/match', route(async (req, res) => {
  const text = String(req.body.text ?? '');
  const visitor = req.get('x-visitor');
  if (visitor) drafts.set(visitor, text);
  const skus = await skusOf(text);
  const products = await db.query('SELECT sku, name, price_cents FROM products WHERE sku = ANY($1) ORDER BY sku', [skus]);
  res.json({ products });
}));

router.get('/lists/draft', route(async (req, res) => {
  res.json({ text: drafts.get(req.get('x-visitor')) ?? '' });
}));

module.exports = router;
