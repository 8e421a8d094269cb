import { h } from "../dom.js";
import { along, decimal, number, percent, signed, words } from "../format.js";
import { callout, outcomePill } from "./notices.js";

const PASSES_SHOWN = 6;

/** The reward, and how it came about: violations, then each check, then what each part paid. */
export function gradeCard({ grade, part_notes: notes = {}, error: crash }) {
  const roles = Object.entries(grade.by_role);
  const role = ([name, reward]) => [
    h("h3", `${name}: ${decimal(reward)}`),
    parts(own(grade.role_parts, name) ?? {}, notes),
  ];
  const metrics = Object.entries(grade.metrics);
  return h(
    "section.card.grade",
    { "aria-label": "Grade" },
    h(
      "header",
      h("div", h("h2", "Reward"), h("p.figure", decimal(grade.reward))),
      outcomePill(grade),
    ),
    grade.unscored && callout("warn", h("b", "It counts in no score: "), grade.unscored),
    grade.violations.map((violation) => callout("bad", h("b", "Violation: "), violation)),
    crash && callout("warn", h("b", "The agent crashed: "), crash),
    checks(grade.checks),
    parts(grade.parts, notes, grade.shares),
    roles.length > 1 && h("details", h("summary", "By role"), roles.map(role)),
    metrics.length > 0 && h("details", h("summary", "Measured, and not paid"), pairs(metrics)),
  );
}

/** In a long list, the checks that passed fold away, so that the failures stand out. */
function checks(all) {
  const list = (some) => some.length > 0 && h("ul.checks", some.map(check));
  const passed = all.filter((each) => each.passed);
  if (passed.length <= PASSES_SHOWN) return list(all);
  const summary = h("summary", h("b.good", `${passed.length} of ${all.length} checks passed`));
  return [list(all.filter((each) => !each.passed)), h("details", summary, list(passed))];
}

function check({ name, passed, detail }) {
  const mark = { role: "img", "aria-label": passed ? "passed" : "failed" };
  return h(
    "li",
    h(passed ? "span.mark.good" : "span.mark.bad", mark, passed ? "✓" : "✕"),
    h("div", h("span", name), detail && h("p.hint", detail)),
  );
}

/** A bar is the share of the part that was earned, where the grade gives one. */
function parts(paid, notes, shares) {
  const rows = Object.entries(paid).map(([name, value]) => {
    const share = own(shares ?? {}, name);
    const note = own(notes, name);
    const style = { "--size": along(Math.abs(share ?? value), [0, 1]) };
    const bar = h("i", { style, "data-tone": value < 0 ? "bad" : "good" });
    return h(
      "div",
      h("dt", words(name)),
      h("dd.bar", { title: Number.isFinite(share) && `${percent(share)} of this part` }, bar),
      h("dd", signed(value)),
      note && h("dd.hint", note),
    );
  });
  return rows.length > 0 && h("dl.parts", rows);
}

function own(object, name) {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

function pairs(entries) {
  const pair = ([name, value]) => h("div", h("dt", words(name)), h("dd", number(value)));
  return h("dl.pairs", entries.map(pair));
}
