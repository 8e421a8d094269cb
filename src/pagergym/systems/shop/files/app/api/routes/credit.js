'use strict';

const router = require('express').Router();
const db = require('../db');
const log = require('../log');
const payments = require('../payments');
const redis = require('../redis');
const { signedIn } = require('../auth');
const { HttpError, route } = require('../errors');

const SENT = 'SELECT to_account, amount_cents, memo FROM transfers WHERE from_account = $1 ORDER BY id';
const BALANCE = 'SELECT balance_cents FROM accounts WHERE id = $1';

// One snapshot, so that the balance agrees with the lines.
router.get('/statement', signedIn, route(async (req, res) => {
  const client = await db.connect();
  try {
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
    const [account] = (await client.query(BALANCE, [req.accountId])).rows;
    const sent = (await client.query(SENT, [req.accountId])).rows;
    const total = sent.reduce((sum, line) => sum + line.amount_cents, 0);
    res.json({ ...account, sent, sent_cents: total });
  } finally {
    await client.query('ROLLBACK').catch(() => {});
    client.release();
  }
}));

router.post('/giftcards/redeem', signedIn, route(async (req, res) => {
  const card = `giftcard:${req.body.code}`;
  const cents = Number(await redis.command('GETDEL', card));
  if (!cents) throw new HttpError(404, 'no such gift card');
  try {
    await payments.credit(req.accountId, cents);
  } catch (error) {
    await redis.command('SET', card, cents);
    throw error;
  }
  log.info(`account ${req.accountId} redeemed a gift card of ${cents} cents`);
  res.json({ credited_cents: cents });
}));

module.exports = router;
