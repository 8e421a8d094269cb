'use strict';

const router = require('express').Router();
const auth = require('../auth');
const db = require('../db');
const redis = require('../redis');
const { HttpError, route, positiveInteger } = require('../errors');

const MAX_FAILED_LOGINS = 20;
const WELCOME_CREDIT_CENTS = 50000;
const PLAIN_TEXT = /^[\w .,!?'-]*$/;

function credentials(body) {
  const { email, password } = body;
  if (typeof email !== 'string' || typeof password !== 'string' || !password) {
    throw new HttpError(400, 'email and password are required');
  }
  return { email: email.toLowerCase(), password };
}

router.post('/signup', route(async (req, res) => {
  const { email, password } = credentials(req.body);
  if (email.length > 254 || !/^[\w.+-]+@[\w-]+(\.[\w-]+)+$/.test(email)) {
    throw new HttpError(400, 'that is not an email address');
  }
  const [account] = await db.query(
    `INSERT INTO accounts (email, password_hash, balance_cents) VALUES ($1, $2, $3)
     ON CONFLICT (email) DO NOTHING RETURNING id`,
    [email, auth.hashPassword(password), WELCOME_CREDIT_CENTS],
  );
  if (!account) throw new HttpError(409, 'that email has an account');
  res.status(201).json({ id: account.id });
}));

router.post('/login', route(async (req, res) => {
  const { email, password } = credentials(req.body);
  const attempts = `login-attempts:${email}`;
  if ((await redis.command('INCR', attempts)) > MAX_FAILED_LOGINS) {
    throw new HttpError(429, 'too many attempts');
  }
  await redis.command('EXPIRE', attempts, 900);
  const [account] = await db.query('SELECT id, password_hash FROM accounts WHERE email = $1', [email]);
  if (!account || !auth.passwordMatches(password, account.password_hash)) {
    throw new HttpError(401, 'wrong email or password');
  }
  await redis.command('DEL', attempts);
  res.json({ token: auth.issueToken(account.id) });
}));

router.get('/me', auth.signedIn, route(async (req, res) => {
  const [account] = await db.query('SELECT id, email, balance_cents FROM accounts WHERE id = $1', [req.accountId]);
  if (!account) throw new HttpError(404, 'no such account');
  res.json(account);
}));

router.post('/transfers', auth.signedIn, route(async (req, res) => {
  const from = req.accountId;
  const to = positiveInteger(req.body.to, 'to');
  const amount = positiveInteger(req.body.amount_cents, 'amount_cents');
  if (to === from) throw new HttpError(400, 'choose another account');
  if (!PLAIN_TEXT.test(req.body.memo ?? '')) throw new HttpError(400, 'the memo must be plain text');
  const transfer = await db.transaction(async (query) => {
    const accounts = await query(
      'SELECT id, balance_cents FROM accounts WHERE id IN ($1, $2) ORDER BY id FOR NO KEY UPDATE',
      [from, to],
    );
    if (accounts.length < 2) throw new HttpError(404, 'no such account');
    if (accounts.find((account) => account.id === from).balance_cents < amount) {
      throw new HttpError(402, 'not enough credit');
    }
    await query('UPDATE accounts SET balance_cents = balance_cents - $2 WHERE id = $1', [from, amount]);
    await query('UPDATE accounts SET balance_cents = balance_cents + $2 WHERE id = $1', [to, amount]);
    const [row] = await query(
      `INSERT INTO transfers (from_account, to_account, amount_cents, memo) VALUES ($1, $2, $3, $4)
       RETURNING id, amount_cents, memo`,
      [from, to, amount, String(req.body.memo ?? '')],
    );
    return row;
  });
  res.status(201).json(transfer);
}));

module.exports = router;
