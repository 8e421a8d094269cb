'use strict';

const fs = require('fs/promises');
const path = require('path');
const router = require('express').Router();
const config = require('../config');
const db = require('../db');
const events = require('../events');
const log = require('../log');
const payments = require('../payments');
const redis = require('../redis');
const { signedIn } = require('../auth');
const { HttpError, route, positiveInteger } = require('../errors');

const ORDER = 'id, account_id, status, total_cents, note';

function basket(items) {
  if (!Array.isArray(items) || items.length === 0) throw new HttpError(400, 'items are required');
  return items
    .map((item) => ({ sku: String(item?.sku), quantity: positiveInteger(item?.quantity, 'quantity') }))
    .sort((a, b) => a.sku.localeCompare(b.sku));
}

function reserve(accountId, items, note) {
  return db.transaction(async (query) => {
    const lines = [];
    for (const { sku, quantity } of items) {
      const [product] = await query(
        'UPDATE products SET stock = stock - $2 WHERE sku = $1 AND stock >= $2 RETURNING price_cents',
        [sku, quantity],
      );
      if (!product) throw new HttpError(409, `${sku} is out of stock`);
      lines.push({ sku, quantity, price: product.price_cents });
    }
    const total = lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
    const [order] = await query(
      `INSERT INTO orders (account_id, status, total_cents, note) VALUES ($1, 'pending', $2, $3) RETURNING ${ORDER}`,
      [accountId, total, note],
    );
    for (const line of lines) {
      await query(
        'INSERT INTO order_items (order_id, sku, quantity, price_cents) VALUES ($1, $2, $3, $4)',
        [order.id, line.sku, line.quantity, line.price],
      );
    }
    return order;
  });
}

function cancel(order, items) {
  return db.transaction(async (query) => {
    for (const { sku, quantity } of items) {
      await query('UPDATE products SET stock = stock + $2 WHERE sku = $1', [sku, quantity]);
    }
    await query("UPDATE orders SET status = 'cancelled' WHERE id = $1", [order.id]);
  });
}

async function ownOrder(req) {
  const id = positiveInteger(Number(req.params.id), 'id');
  const [order] = await db.query(`SELECT ${ORDER} FROM orders WHERE id = $1 AND account_id = $2`, [id, req.accountId]);
  if (!order) throw new HttpError(404, 'no such order');
  return order;
}

router.post('/orders', signedIn, route(async (req, res) => {
  const items = basket(req.body.items);
  // Take no money for an order that could not be queued.
  await redis.command('SET', 'checkout:last-attempt', Date.now());
  const order = await reserve(req.accountId, items, String(req.body.note ?? ''));
  try {
    await payments.charge(order);
  } catch (error) {
    await cancel(order, items);
    throw error;
  }
  await db.query("UPDATE orders SET status = 'paid' WHERE id = $1", [order.id]);
  await redis.command('LPUSH', config.queue, JSON.stringify({ order_id: order.id }));
  for (const { sku } of items) events.emit('stock', sku);
  log.info(`order ${order.id} paid, ${order.total_cents} cents`);
  res.status(201).json({ ...order, status: 'paid' });
}));

router.get('/orders/:id', signedIn, route(async (req, res) => {
  res.json(await ownOrder(req));
}));

router.get('/orders/:id/receipt', signedIn, route(async (req, res) => {
  const order = await ownOrder(req);
  if (order.status !== 'fulfilled') throw new HttpError(404, 'no receipt yet');
  res.type('text').send(await fs.readFile(path.join(config.receiptDir, `${order.id}.txt`)));
}));

module.exports = router;
