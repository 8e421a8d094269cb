'use strict';

class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Express 4 does not catch a rejected promise.
const route = (handler) => (req, res, next) => handler(req, res).catch(next);

function positiveInteger(value, name) {
  if (!Number.isSafeInteger(value) || value <= 0) {
    throw new HttpError(400, `${name} must be a positive whole number`);
  }
  return value;
}

module.exports = { HttpError, route, positiveInteger };
