'use strict';

const crypto = require('crypto');
const config = require('./config');
const { HttpError } = require('./errors');

const TOKEN_SECONDS = 30 * 24 * 3600;

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const decode = (text) => JSON.parse(Buffer.from(text, 'base64url').toString());
const sign = (text) => crypto.createHmac('sha256', config.tokenSecret).update(text).digest('base64url');

function same(a, b) {
  const [left, right] = [Buffer.from(a), Buffer.from(b)];
  return left.length === right.length && crypto.timingSafeEqual(left, right);
}

function hashPassword(password, salt = crypto.randomBytes(8).toString('hex')) {
  return `${salt}$${crypto.pbkdf2Sync(password, salt, 200, 24, 'sha256').toString('hex')}`;
}

function passwordMatches(password, stored) {
  return same(hashPassword(password, stored.split('$')[0]), stored);
}

function issueToken(accountId) {
  const claims = { sub: accountId, exp: Math.floor(Date.now() / 1000) + TOKEN_SECONDS };
  const body = `${encode({ alg: 'HS256', typ: 'JWT' })}.${encode(claims)}`;
  return `${body}.${sign(body)}`;
}

function verifyToken(token) {
  try {
    const [header, claims, signature] = token.split('.');
    if (decode(header).alg !== 'HS256') return null;
    if (!same(signature, sign(`${header}.${claims}`))) return null;
    const { sub, exp } = decode(claims);
    return exp > Date.now() / 1000 ? sub : null;
  } catch {
    return null;
  }
}

function signedIn(req, res, next) {
  req.accountId = verifyToken((req.get('authorization') || '').replace(/^Bearer /, ''));
  next(req.accountId ? undefined : new HttpError(401, 'sign in first'));
}

module.exports = { hashPassword, passwordMatches, issueToken, signedIn };
