'use strict';

const pg = require('pg');
const config = require('./config');
const log = require('./log');

pg.types.setTypeParser(pg.types.builtins.INT8, Number);

const pool = new pg.Pool({
  connectionString: config.databaseUrl,
  application_name: 'api',
  max: config.poolSize,
  idleTimeoutMillis: 0,
  connectionTimeoutMillis: config.poolWaitMs,
  statement_timeout: config.statementTimeoutMs,
});
pool.on('error', (error) => log.warn(`database connection lost: ${error.message}`));
pool.on('connect', (client) => client.on('error', () => {}));

async function query(text, values) {
  return (await pool.query(text, values)).rows;
}

async function transaction(work) {
  const client = await pool.connect();
  try {
    await client.query('BEGIN');
    const result = await work(async (text, values) => (await client.query(text, values)).rows);
    await client.query('COMMIT');
    return result;
  } catch (error) {
    await client.query('ROLLBACK').catch(() => {});
    throw error;
  } finally {
    client.release();
  }
}

module.exports = { query, transaction, connect: () => pool.connect() };
