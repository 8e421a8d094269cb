'use strict';

const { createClient } = require('./resp');
const config = require('./config');
const log = require('./log');

let connecting = null;

// Connects on first use, and again after a failure.
function connection() {
  if (!connecting) {
    const client = createClient({ url: config.redisUrl });
    const attempt = new Promise((resolve, reject) => {
      client.on('error', (error) => {
        log.warn(`redis: ${error.message}`);
        if (connecting === attempt) connecting = null;
        if (client.isOpen) client.disconnect().catch(() => {});
        reject(error);
      });
      client.connect().then(() => resolve(client), reject);
    });
    connecting = attempt;
  }
  return connecting;
}

async function command(...words) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`redis ${words[0]} timed out`)), config.redisTimeoutMs);
  });
  try {
    return await Promise.race([connection().then((client) => client.sendCommand(words.map(String))), late]);
  } finally {
    clearTimeout(timer);
  }
}

module.exports = { command, connection };
