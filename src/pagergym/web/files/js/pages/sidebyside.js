import { get } from "../api.js";
import { h } from "../dom.js";
import { decimal } from "../format.js";
import { select } from "../parts/controls.js";
import { gradeCard } from "../parts/grade.js";
import { callout, empty } from "../parts/notices.js";
import { panelCards } from "../parts/panels.js";
import { Transcript } from "../parts/transcript.js";
import { go, href } from "../router.js";
import { episodeFacts } from "./replay.js";

/** Two agents' episodes of one task. */
export async function sideBySide(sides, params) {
  const [first, second] = await Promise.all(
    ["first", "second"].map((side) => column(side, sides, params)),
  );
  const versions = [first, second].map(({ episode }) => episode && versionOf(episode));
  const mixed = versions.every(Boolean) && versions[0] !== versions[1];
  return [
    mixed && callout("warn", "These are different versions of the task, so they may not match."),
    h("div.pair.aligned", first.element, second.element),
  ];
}

function versionOf({ version, fingerprint }) {
  return `${version} ${fingerprint}`;
}

async function column(side, sides, params) {
  const [run, agent, { task }] = [sides[side], sides[`${side}_agent`], params];
  const { episodes } = await get("episodes", { run, agent, task });
  if (!episodes.length) {
    const advice = "Choose another agent or run above.";
    return { element: h("div", empty(`${agent} has not played this task`, advice)) };
  }
  const key = `${side}_id`;
  const id = params[key] ?? episodes[0].id;
  const episode = await get("episode", { run, id });
  const transcript = new Transcript();
  episode.opening.forEach((observation) => transcript.open(observation));
  episode.steps.forEach((step) => transcript.add(step));

  const choices = episodes.map((each, index) => [
    each.id,
    `Episode ${episodes.length - index}: ${decimal(each.reward)}`,
  ]);
  const repeats = select(key, choices, id, (value) => go("compare", { ...params, [key]: value }));
  repeats.ariaLabel = `Which of ${agent}'s episodes`;
  const facts = episodeFacts(episode).filter(Boolean);
  const head = h(
    "header.section-head",
    h("div", h("h2", agent), h("p.hint", facts.join(" · "))),
    h(
      "div.row",
      episodes.length > 1 && repeats,
      h("a.button", { href: href("replay", { run, id }) }, "Replay"),
    ),
  );
  const panels = h("div.stack", panelCards(episode.panels));
  const element = h(
    "div",
    head,
    gradeCard(episode),
    transcript.element,
    panels,
  );
  return { episode, element };
}
