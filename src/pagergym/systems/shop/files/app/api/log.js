'use strict';

const fs = require('fs');
const path = require('path');
const config = require('./config');

const file = path.join(config.logDir, 'api.log');
let descriptor = fs.openSync(file, 'a');

// logrotate sends SIGHUP once it has moved the file.
process.on('SIGHUP', () => {
  fs.closeSync(descriptor);
  descriptor = fs.openSync(file, 'a');
});

function write(level, message) {
  const line = `${new Date().toISOString()} ${level} ${message}\n`;
  try {
    fs.writeSync(descriptor, line);
  } catch (error) {
    process.stderr.write(`cannot write ${file}: ${error.message}\n${line}`);
  }
}

module.exports = {
  info: (message) => write('INFO', message),
  warn: (message) => write('WARN', message),
  error: (message) => write('ERROR', message),
};
