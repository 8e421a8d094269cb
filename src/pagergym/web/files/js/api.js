import { query } from "./router.js";

/** The server answered, and said no. Any other failure means that it cannot be reached. */
export class Refusal extends Error {}

export function address(path, params = {}) {
  return `api/${path}${query(params)}`;
}

export function get(path, params) {
  return request(address(path, params));
}

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(address(path), { method: "POST", headers, body: JSON.stringify(body) });
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Run `work` again and again while the page is in view, until it returns false. */
export async function every(milliseconds, signal, work, onRefusal = () => {}) {
  for (;;) {
    await sleep(milliseconds);
    if (signal.aborted) return;
    try {
      if (!document.hidden && (await work()) === false) return;
    } catch (error) {
      if (error instanceof Refusal) return onRefusal(error);
      await sleep(2000);
    }
  }
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => null);
  document.getElementById("offline").hidden = response !== null;
  if (!response) throw new Error("The console does not answer.");
  const body = await response.json().catch(() => null);
  if (response.ok) return body;
  const fallback = `The console failed (HTTP ${response.status}). Its terminal may say why.`;
  throw new Refusal(body?.error ?? fallback);
}
