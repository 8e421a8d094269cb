'use strict';

const EventEmitter = require('events');

// 'stock' carries the SKU whose stock has changed. 'drain' comes before a planned stop.
const events = new EventEmitter();
events.setMaxListeners(50);

module.exports = events;
