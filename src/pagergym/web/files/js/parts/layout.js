import { h } from "../dom.js";

/** `trail` is the links that lead here, as [text, address]. `facts` go on one line below. */
export function pageHead({ trail = [], title, badge, facts = [], actions }) {
  const crumbs = trail.map(([text, href]) => h("a", { href }, text));
  const shown = facts.filter(Boolean).map((fact) => h("span", fact));
  return h(
    "header.page-head",
    h(
      "div",
      crumbs.length > 0 && h("nav.trail", { "aria-label": "You are in" }, crumbs),
      h("div.row", h("h1", title), badge),
      shown.length > 0 && h("p.facts", shown),
    ),
    actions && h("div.row", actions),
  );
}

export function section({ title, hint, actions }, ...content) {
  const heading = h("div", h("h2", title), hint && h("p.hint", hint));
  return h("section", h("header.section-head", heading, actions && h("div.row", actions)), content);
}

/** Each of `figures` is [label, value, note]. */
export function tiles(figures) {
  const tile = ([label, value, note]) =>
    h("div.card", h("dt", label), h("dd", value), note && h("dd.hint", note));
  return h("dl.tiles", figures.map(tile));
}

/** A column is `{ title, cell(row), kind }`. A click on a row follows its first link. */
export function table(columns, rows) {
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const body = h("tbody", { on: { click: followRowLink } }, tableRows(columns, rows));
  return scroller(h("table", h("thead", h("tr", head)), body));
}

export function tableRows(columns, rows) {
  return rows.map((row) =>
    h(
      "tr",
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    ),
  );
}

/** A task id or a path that wraps after a slash, and not in the middle of a word. */
export function breakable(name) {
  return name.split(/(?<=\/)/).map((piece) => [piece, h("wbr")]);
}

export function scroller(content) {
  return h("div.card.scroller", content);
}

function followRowLink({ target }) {
  if (target.closest("a") || !getSelection().isCollapsed) return;
  target.closest("tr")?.querySelector("a")?.click();
}
