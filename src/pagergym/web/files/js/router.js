// A page's whole state is in its address, `#/PAGE?NAME=VALUE`, so links and Back both work.

import { fill, keepingFocus } from "./dom.js";
import { brokenPage } from "./parts/notices.js";

export function query(params) {
  const given = Object.entries(params).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function href(page, params = {}) {
  return `#/${page}${query(params)}`;
}

export function go(page, params) {
  location.hash = href(page, params);
}

/** Change the address without drawing the page again. */
export function remember(page, params) {
  history.replaceState(history.state, "", href(page, params));
}

/** Keep something that is not worth an address with this place in the history, for Back. */
export function keep(changes) {
  history.replaceState({ ...history.state, ...changes }, "");
}

/**
 * A page is `async (params, { source, signal }) => children`; `signal` aborts when it is left.
 * The first of `pages` is the front page.
 */
export function route(pages, source) {
  const main = document.querySelector("main");
  let leaving;
  let shown;

  async function show() {
    leaving?.abort();
    const { signal } = (leaving = new AbortController());
    const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
    const name = path || Object.keys(pages)[0];
    const params = Object.fromEntries(new URLSearchParams(search));
    main.ariaBusy = "true";
    const content = await draw(pages, name, params, { source, signal });
    if (signal.aborted) return;
    keepingFocus(main, () => fill(main, content));
    main.ariaBusy = "false";
    const title = main.querySelector("h1")?.textContent;
    const place = `${name} ${title}`; // a change of filter is no new place
    if (place !== shown) arrive(main, name, title, shown === undefined);
    scrollTo(0, history.state?.scrollY ?? (place === shown ? scrollY : 0));
    shown = place;
  }

  addEventListener("hashchange", show);
  // The browser would scroll before the page is drawn, and that position would then be kept.
  history.scrollRestoration = "manual";
  const keepScroll = () => main.ariaBusy === "false" && keep({ scrollY });
  for (const type of ["scrollend", "click"]) addEventListener(type, keepScroll, { capture: true });
  show();
}

async function draw(pages, name, params, context) {
  try {
    if (!Object.hasOwn(pages, name)) throw new Error("There is no page at this address.");
    return await pages[name](params, context);
  } catch (error) {
    return brokenPage(error);
  }
}

function arrive(main, name, title, first) {
  document.title = `${title} · pagergym`;
  for (const link of document.querySelectorAll("[data-pages]")) {
    link.ariaCurrent = link.dataset.pages.split(" ").includes(name) ? "page" : null;
  }
  if (!first) main.focus({ preventScroll: true });
}
