'use strict';

const crypto = require('crypto');
const http = require('http');
const config = require('./config');
const log = require('./log');
const { HttpError } = require('./errors');

const ATTEMPTS = 3;
const FIRST_PAUSE_MS = 120;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function post(path, payload) {
  const body = JSON.stringify(payload);
  const headers = {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    'x-signature': crypto.createHmac('sha256', config.paymentsSecret).update(body).digest('hex'),
  };
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', headers, agent: false, timeout: config.paymentsTimeoutMs };
    const request = http.request(config.paymentsUrl + path, options, (response) => {
      let text = '';
      response.on('data', (chunk) => (text += chunk));
      response.on('end', () => resolve({ status: response.statusCode, text }));
      response.on('error', reject);
    });
    request.on('timeout', () => request.destroy(new Error('timed out')));
    request.on('error', reject);
    request.end(body);
  });
}

async function charge(order) {
  const payload = {
    order_id: order.id,
    account_id: order.account_id,
    amount_cents: order.total_cents,
    idempotency_key: crypto.randomUUID(),
  };
  for (let attempt = 1; ; attempt += 1) {
    const reply = await post('/charges', payload).catch((error) => ({ status: 503, text: error.message }));
    if (reply.status === 200) return;
    if (reply.status === 402) throw new HttpError(402, 'not enough credit');
    log.warn(`payments attempt ${attempt} for order ${order.id}: ${reply.status} ${reply.text.slice(0, 200)}`);
    if (reply.status < 500 || attempt === ATTEMPTS) throw new HttpError(502, 'payment could not be taken');
    await sleep(FIRST_PAUSE_MS * 2 ** (attempt - 1));
  }
}

async function credit(accountId, cents) {
  const reply = await post('/credits', { account_id: accountId, amount_cents: cents });
  if (reply.status !== 200) throw new HttpError(502, 'credit could not be given');
}

module.exports = { charge, credit };
