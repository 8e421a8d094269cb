'use strict';

const router = require('express').Router();
const db = require('../db');
const events = require('../events');
const redis = require('../redis');

const MAX_WAIT_MS = 12000;

router.post('/stock/watch', (req, res, next) => {
  const skus = Array.isArray(req.body.skus) ? req.body.skus.map(String) : [];
  const waitMs = Math.min(Number(req.body.wait_ms) || 0, MAX_WAIT_MS);

  async function answer() {
    const stock = await db.query('SELECT sku, stock FROM products WHERE sku = ANY($1) ORDER BY sku', [skus]);
    if (!res.headersSent) res.json({ stock });
  }

  function onChange(sku) {
    if (!skus.includes(sku)) return;
    redis.command('INCR', 'stats:stock-notices').catch(() => {});
    answer().catch(() => {});
  }

  const timer = setTimeout(() => answer().catch(next), waitMs);
  events.on('stock', onChange);
  res.on('close', () => {
    clearTimeout(timer);
    events.off('stock', onChange);
  });
});

module.exports = router;
