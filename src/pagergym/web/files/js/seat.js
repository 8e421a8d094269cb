// This tab's episode. It survives a reload, and a duplicate of the tab does not get it.

import { Refusal, get } from "./api.js";
import { dropDrafts } from "./drafts.js";

const KEY = "pagergym.play";
const HEARTBEAT_MS = 30_000;
const RELOAD_MS = 1000;

let release = () => {};
let seat = recover();

/** `{ id, task, blind }`, or null. */
export function currentSeat() {
  return seat;
}

export function takeSeat(taken) {
  release();
  dropDrafts();
  seat = Promise.resolve(taken);
  sessionStorage.setItem(KEY, JSON.stringify(taken));
  if (taken) hold(taken.id);
}

export async function isOver({ id }) {
  try {
    return (await get(`plays/${id}`, { after: Number.MAX_SAFE_INTEGER })).over;
  } catch (error) {
    return error instanceof Refusal;
  }
}

/** The server drops an episode that no tab has asked after for some minutes. */
export function keepPlayAlive() {
  setInterval(async () => {
    const held = await seat;
    if (held) await isOver(held);
  }, HEARTBEAT_MS);
}

async function recover() {
  const stored = JSON.parse(sessionStorage.getItem(KEY));
  if (!stored || (await hold(stored.id))) return stored;
  sessionStorage.removeItem(KEY);
  return null;
}

/** A duplicated tab copies its storage but not its locks. After a reload the lock comes free. */
function hold(id) {
  return new Promise((resolve) => {
    const granted = () => {
      resolve(true);
      return new Promise((done) => (release = done));
    };
    const signal = AbortSignal.timeout(RELOAD_MS);
    navigator.locks.request(`${KEY}.${id}`, { signal }, granted).catch(() => resolve(false));
  });
}
