'use strict';

// This machine is shared. Time spent waiting for a CPU does not count towards a time-out.

const fs = require('fs');

const SHORTEST_MS = 50;
const MOST_STRETCH = 20;
const plainSetTimeout = globalThis.setTimeout;

function stalledMs() {
  try {
    return Number(/total=(\d+)/.exec(fs.readFileSync('/sys/fs/cgroup/cpu.pressure', 'latin1'))[1]) / 1000;
  } catch {
    return 0;
  }
}

globalThis.setTimeout = Object.defineProperties((callback, delay, ...values) => {
  if (typeof callback !== 'function' || !(delay >= SHORTEST_MS)) return plainSetTimeout(callback, delay, ...values);
  const [started, stalled] = [performance.now(), stalledMs()];
  const timer = plainSetTimeout(() => {
    const passed = performance.now() - started;
    const owed = delay - (passed - (stalledMs() - stalled));
    const early = owed > 10 && passed < MOST_STRETCH * delay && owed <= delay + 10 && delay < 2 ** 31;
    // The same timer is set again, so that the caller can still clear it.
    timer._idleTimeout = Math.ceil(early ? owed : delay);
    if (early) timer.refresh();
    else callback.apply(timer, values);
  }, delay);
  return timer;
}, Object.getOwnPropertyDescriptors(plainSetTimeout));
