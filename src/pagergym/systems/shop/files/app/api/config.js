'use strict';

function required(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

function number(name, fallback) {
  const value = Number(process.env[name] ?? fallback);
  if (!Number.isFinite(value)) throw new Error(`${name} must be a number, got "${process.env[name]}"`);
  return value;
}

module.exports = {
  port: number('API_PORT'),
  databaseUrl: required('DATABASE_URL'),
  poolSize: number('DB_POOL_SIZE', 8),
  poolWaitMs: number('DB_POOL_WAIT_MS', 1500),
  statementTimeoutMs: number('DB_STATEMENT_TIMEOUT_MS', 2000),
  redisUrl: required('REDIS_URL'),
  redisTimeoutMs: number('REDIS_TIMEOUT_MS', 1500),
  queue: required('ORDER_QUEUE'),
  tokenSecret: required('TOKEN_SECRET'),
  paymentsUrl: required('PAYMENTS_URL'),
  paymentsSecret: required('PAYMENTS_SECRET'),
  paymentsTimeoutMs: number('PAYMENTS_TIMEOUT_MS', 3000),
  logDir: required('LOG_DIR'),
  receiptDir: required('RECEIPT_DIR'),
};
