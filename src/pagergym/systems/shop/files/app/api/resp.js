'use strict';

// The little of Redis's protocol that we use. The full client doubled the API's start-up time.

const { EventEmitter } = require('events');
const net = require('net');

// Returns the reply that starts at `offset` and where it ends, or null if it is not all here yet.
function parse(buffer, offset) {
  const lineEnd = buffer.indexOf('\r\n', offset);
  if (lineEnd < 0) return null;
  const kind = String.fromCharCode(buffer[offset]);
  const line = buffer.toString('utf8', offset + 1, lineEnd);
  let end = lineEnd + 2;
  if (kind === '+') return { value: line, end };
  if (kind === ':') return { value: Number(line), end };
  if (kind !== '$' && kind !== '*') return { value: new Error(line), end };
  const size = Number(line);
  if (size < 0) return { value: null, end };
  if (kind === '$') {
    return buffer.length < end + size + 2 ? null : { value: buffer.toString('utf8', end, end + size), end: end + size + 2 };
  }
  const value = [];
  while (value.length < size) {
    const item = parse(buffer, end);
    if (!item) return null;
    value.push(item.value);
    end = item.end;
  }
  return { value, end };
}

// Emits 'error' once, when the connection ends. It does not reconnect.
class Client extends EventEmitter {
  constructor(url) {
    super();
    this.url = new URL(url);
    this.waiting = [];
    this.unread = Buffer.alloc(0);
    this.isOpen = false;
  }

  async connect() {
    this.isOpen = true;
    this.socket = net.connect({ host: this.url.hostname, port: this.url.port || 6379, noDelay: true });
    this.socket.on('data', (chunk) => this.receive(chunk));
    this.socket.on('error', (error) => this.fail(error));
    this.socket.on('close', () => this.fail(new Error('the connection closed')));
    try {
      const login = [this.url.username, this.url.password].filter(Boolean).map(decodeURIComponent);
      if (login.length) await this.sendCommand(['AUTH', ...login]);
      await this.sendCommand(['SELECT', this.url.pathname.slice(1) || '0']);
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }

  sendCommand(words) {
    if (!this.isOpen) return Promise.reject(new Error('the connection closed'));
    this.socket.write(`*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join('')}`);
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  async disconnect() {
    this.fail(new Error('disconnected'));
  }

  receive(chunk) {
    this.unread = Buffer.concat([this.unread, chunk]);
    for (let reply = parse(this.unread, 0); reply; reply = parse(this.unread, 0)) {
      this.unread = this.unread.subarray(reply.end);
      this.waiting.shift()?.[reply.value instanceof Error ? 'reject' : 'resolve'](reply.value);
    }
  }

  fail(error) {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.socket.destroy();
    for (const { reject } of this.waiting.splice(0)) reject(error);
    this.emit('error', error);
  }
}

module.exports = { createClient: ({ url }) => new Client(url) };
