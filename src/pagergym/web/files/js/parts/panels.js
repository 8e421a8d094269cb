// Environments describe their views as panels, so nothing here knows one by name.

import { h } from "../dom.js";
import { number } from "../format.js";
import { lineChart, namedLines } from "./chart.js";
import { button } from "./controls.js";
import { diffView } from "./diff.js";
import { laneChart } from "./lanes.js";
import { table } from "./layout.js";
import { nodeMap } from "./map.js";
import { timeline } from "./timeline.js";

const VIEWS = {
  series: ({ title, lines, x_label: xLabel }) =>
    lineChart(namedLines(lines), { xLabel, title, follows: stepsOnly(xLabel) }),
  lanes: (panel) => laneChart(panel, { follows: stepsOnly(panel.x_label) }),
  timeline,
  map: nodeMap,
  diff: diffView,
  table: tableView,
  note: ({ text }) => h("pre.prose", text),
};

const SHORT_CELL = 16;
const RANKS = { timeline: 0, map: 0, series: 1, lanes: 1, table: 2, diff: 3, note: 3 };

/** A card for each panel: first those that are taken in at a glance, then those to be read. */
export function panelCards(panels) {
  return panels.toSorted((a, b) => RANKS[a.kind] - RANKS[b.kind]).map(panelCard);
}

function panelCard(panel) {
  const enlarge = button("Enlarge", () => enlarged(panel), "quiet");
  enlarge.ariaLabel = `Enlarge ${panel.title}`;
  const head = h("header", heading(panel), enlarge);
  return h("section.card.panel", { "data-kind": panel.kind }, head, VIEWS[panel.kind](panel));
}

function stepsOnly(xLabel) {
  return xLabel === "step" && "step";
}

function enlarged(panel) {
  const close = () => dialog.close();
  const on = {
    close: () => dialog.remove(),
    click: (event) => event.target === dialog && close(),
  };
  const head = h("header", heading(panel), button("Close", close));
  const body = h("div.panel", head, VIEWS[panel.kind](panel));
  const dialog = h("dialog.card", { on, "aria-label": panel.title }, body);
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

function heading({ title, unit }) {
  return h("h2", title, unit && h("span.muted", ` ${unit}`));
}

function tableView({ columns, rows }) {
  if (!rows.length) return h("p.hint", "None.");
  const column = (title, index) => ({
    title,
    kind: columnKind(rows.map((row) => row[index])),
    cell: (row) => (typeof row[index] === "number" ? number(row[index]) : row[index]),
  });
  return table(columns.map(column), rows);
}

function columnKind(cells) {
  if (cells.every((cell) => typeof cell === "number")) return "number";
  return cells.every((cell) => String(cell).length <= SHORT_CELL) ? "short" : "long";
}
