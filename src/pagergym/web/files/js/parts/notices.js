import { h } from "../dom.js";

/** Says why there is nothing here, and what to do about it. */
export function empty(title, advice, command, ...actions) {
  return h(
    "div.empty",
    h("h2", title),
    h("p", advice),
    command && h("pre.command", command),
    actions.length > 0 && h("div.row", actions),
  );
}

export function callout(tone, ...content) {
  return h(`div.callout.${tone}`, { role: tone === "bad" ? "alert" : null }, content);
}

export function problem(error) {
  return callout("bad", error.message);
}

export function brokenPage(error) {
  return h(
    "div.empty",
    { role: "alert" },
    h("h1", "This page cannot be shown"),
    h("p", error.message),
    h(
      "div.row",
      h("a.button", { href: "#/" }, "Go to the front page"),
      h("button", { type: "button", on: { click: () => location.reload() } }, "Try again"),
    ),
  );
}

export function pill(tone, text) {
  return h(`span.pill.${tone}`, text);
}

/** Takes a grade, or a row of the list of episodes. */
export function outcomePill({ reward, solved, violations }) {
  if (reward === null) return pill("warn", "unscored");
  if (violations.length) return pill("bad", "violation");
  return solved ? pill("good", "solved") : pill("plain", "not solved");
}

export function waiting(text) {
  return h("p.waiting", { role: "status" }, text);
}
