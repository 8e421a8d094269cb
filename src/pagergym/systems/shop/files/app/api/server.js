'use strict';

const { execFile } = require('child_process');
const express = require('express');
const config = require('./config');
const events = require('./events');
const log = require('./log');
const { HttpError } = require('./errors');

const app = express();
app.disable('x-powered-by');
app.set('trust proxy', 'loopback');

app.use((req, res, next) => {
  const started = Date.now();
  res.on('finish', () => log.info(`${req.method} ${req.originalUrl} ${res.statusCode} ${Date.now() - started}ms`));
  next();
});

app.use((req, res, next) => {
  const hangUp = () => res.headersSent || res.set('Connection', 'close');
  events.on('drain', hangUp);
  res.on('close', () => events.off('drain', hangUp));
  next();
});

app.get('/api/health', (req, res) => res.json({ status: 'ok' }));

// Tokens and passwords must never cross the network in the clear.
app.use((req, res, next) => (req.secure ? next() : res.redirect(308, `https://${req.hostname}${req.originalUrl}`)));

app.use(express.json({ limit: '256kb' }));
app.use('/api', require('./routes/accounts'), require('./routes/catalog'), require('./routes/orders'));
app.use('/api', require('./routes/credit'), require('./routes/lists'), require('./routes/stock'));
app.use((req, res, next) => next(new HttpError(404, 'not found')));

app.use((error, req, res, next) => {
  const status = error.status ?? 500;
  if (status >= 500) log.error(`${req.method} ${req.originalUrl}: ${error.message || error.code}`);
  res.status(status).json({ error: error.status ? error.message : 'internal error' });
});

process.on('SIGUSR2', () => events.emit('drain'));
process.on('warning', (warning) => log.warn(warning.message));

app.listen(config.port, '127.0.0.1', () => {
  log.info(`listening on 127.0.0.1:${config.port}`);
  if (process.env.NOTIFY_SOCKET) execFile('/usr/bin/systemd-notify', ['--ready'], () => {});
});
