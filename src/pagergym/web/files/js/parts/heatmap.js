import { h } from "../dom.js";
import { NOTHING, decimal, percent, plural } from "../format.js";
import { scroller } from "./layout.js";

export const MEASURES = [
  ["reward", "Reward"],
  ["solve_rate", "Solved"],
];

/** Families down, and each agent's tiers across. `onPick` hears which cell was chosen. */
export function heatMap({ scores, families, tiers }, measure, onPick) {
  const width = 1 + scores.length * tiers.length;
  const manyEnvs = new Set(families.map(({ env }) => env)).size > 1;

  function row({ env, family }) {
    const cells = scores.map((agent) =>
      tiers.map((tier, position) => {
        const score = agent.by_family_and_tier[`${env}/${family}/${tier}`];
        const where = { agent: agent.name, env, family, tier };
        return h("td", { class: position === 0 && "first" }, cell(score, measure, where, onPick));
      }),
    );
    return h(
      "tr",
      h("th", { scope: "row" }, manyEnvs && h("span.muted", `${env}/`), family),
      cells,
    );
  }

  function group(reserved) {
    const members = families.filter((family) => family.reserved === reserved);
    const title = h("span", h("b", "Reserved families"), " are never drawn for training");
    const divider = reserved && h("tr.divider", h("td", { colspan: width }, title));
    return members.length > 0 && h("tbody", divider, members.map(row));
  }

  const agents = scores.map(({ name }) => h("th.first.agent", { colspan: tiers.length }, name));
  const tierNames = scores.map(() =>
    tiers.map((tier, position) =>
      h("th", { scope: "col", class: position === 0 && "first" }, tier),
    ),
  );
  const head = h("thead", h("tr", h("td"), agents), h("tr", h("td"), tierNames));
  return scroller(h("table.heat", { on: { keydown: moveFocus } }, head, group(false), group(true)));
}

function cell(score, measure, where, onPick) {
  if (!score) return h("span.vacant");
  const mean = score[measure]?.mean;
  const text = mean === undefined ? NOTHING : (measure === "reward" ? decimal : percent)(mean);
  const unscored = score.unscored ? `, ${score.unscored} unscored` : "";
  const what = `${where.agent}, ${where.family}, ${where.tier}`;
  const label = `${what}: ${text} in ${plural(score.episodes, "episode")}${unscored}`;
  const heat = mean < 0 ? -mean * 4 : (mean ?? 0);
  return h(
    "button",
    {
      type: "button",
      title: label,
      "aria-label": label,
      "data-tone": mean < 0 ? "bad" : mean === undefined ? "warn" : "good",
      style: { "--heat": Math.min(1, heat) },
      on: { click: () => onPick(where) },
    },
    text,
  );
}

/** Arrow keys go from cell to cell, and Tab leaves the map in one press. */
function moveFocus(event) {
  const { key, target, currentTarget: map } = event;
  const buttons = [...map.querySelectorAll("button")];
  const column = (button) => button.parentElement.cellIndex;
  const vertical = key === "ArrowUp" || key === "ArrowDown";
  const line = vertical ? buttons.filter((each) => column(each) === column(target)) : buttons;
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
  if (step) event.preventDefault();
  const next = line[line.indexOf(target) + step] ?? target;
  for (const button of buttons) button.tabIndex = button === next ? 0 : -1;
  next.focus();
}
