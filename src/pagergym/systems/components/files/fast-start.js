'use strict';

// Preloaded to make Node.js start faster. It changes nothing about what a program does.
// `node fast-start.js PACKAGE...` prints the cache of those packages' paths and compiled code.

const fs = require('fs');
const Module = require('module');
const path = require('path');
const vm = require('vm');

const CACHE = '{{cache}}';
const PACKAGED = '/usr/share/nodejs/';

// As in later versions. Without it, pg loads the whole of fetch() to learn where it runs.
globalThis.navigator ??= { userAgent: `Node.js/${process.versions.node.split('.')[0]}` };

// The file is a line of JSON, and then the compiled code that it points into.
let [paths, spans, code] = [{}, {}, Buffer.alloc(0)];
try {
  const stored = fs.readFileSync(CACHE);
  const end = stored.indexOf('\n');
  [paths, spans] = JSON.parse(stored.subarray(0, end));
  code = stored.subarray(end + 1);
} catch {
  // Without the cache, it starts the slow way.
}

const building = require.main === module;
const scripts = new Map();
const { _resolveFilename: resolve, prototype: { _compile: compile } } = Module;

Module._resolveFilename = function (request, parent, ...rest) {
  if (!parent?.path?.startsWith(PACKAGED)) return resolve.call(this, request, parent, ...rest);
  return (paths[`${parent.path} ${request}`] ??= resolve.call(this, request, parent, ...rest));
};

Module.prototype._compile = function (source, filename, ...rest) {
  const cached = building ? filename.startsWith(PACKAGED) : filename in spans;
  if (!cached) return compile.call(this, source, filename, ...rest);
  const cachedData = building ? undefined : code.subarray(...spans[filename]);
  const script = new vm.Script(Module.wrap(source), { filename, cachedData });
  if (building) scripts.set(filename, script);
  const load = (request) => this.require(request);
  load.resolve = (request) => Module._resolveFilename(request, this);
  const scope = [this.exports, load, this, filename, path.dirname(filename)];
  return script.runInThisContext().apply(this.exports, scope);
};

// V8 compiles a function at its first call, so only what has run is cached.
async function serveARequest() {
  const express = require('express');
  const router = express.Router().post('/:name', (req, res) => res.status(201).json({ ...req.body, secure: req.secure }));
  const app = express().set('trust proxy', 'loopback').use(express.json({ limit: '1kb' })).use('/api', router);
  const server = await new Promise((resolve) => app.listen(0, '127.0.0.1', function () { resolve(this); }));
  const options = { host: '127.0.0.1', port: server.address().port, method: 'POST', path: '/api/a?b=c', agent: false };
  await new Promise((resolve) => {
    const request = require('http').request(options, (response) => response.resume().on('end', resolve));
    request.setHeader('content-type', 'application/json').end('{}');
  });
  server.close();
}

async function build(packages) {
  packages.forEach((name) => require(name));
  if (packages.includes('express')) await serveARequest();
  const parts = [];
  let size = 0;
  for (const [filename, script] of scripts) {
    parts.push(script.createCachedData());
    spans[filename] = [size, (size += parts.at(-1).length)];
  }
  process.stdout.write(Buffer.concat([Buffer.from(`${JSON.stringify([paths, spans])}\n`), ...parts]));
}

if (building) build(process.argv.slice(2));
