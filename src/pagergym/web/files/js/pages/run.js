import { fill, h, keepingFocus } from "../dom.js";
import { compact, count, date, percent, plural, runName, words } from "../format.js";
import { causesSection } from "../parts/causes.js";
import { downloads, filter, segments } from "../parts/controls.js";
import { costSection } from "../parts/costs.js";
import { OUTCOMES, episodeList } from "../parts/episodes.js";
import { MEASURES, heatMap } from "../parts/heatmap.js";
import { pageHead, section, tiles } from "../parts/layout.js";
import { leaderboard, tokensOf } from "../parts/leaderboard.js";
import { callout, empty, pill, problem } from "../parts/notices.js";
import { go, href, remember } from "../router.js";

const SCOPES = { env: "Environment", tier: "Tier", split: "Split" };
const EXPORTS = {
  "scores.csv": "Scores as CSV",
  "episodes.csv": "Episodes as CSV",
  "run.json": "Both as JSON",
  "report.html": "The whole run as a report",
};

export async function runPage(params, { source }) {
  const { env, tier, split } = params;
  const scope = { run: params.run, env, tier, split };
  const run = await source.get("run", scope);
  const exports = h("div");
  const head = runHead(run, source, exports);
  if (!run.episodes) {
    const advice = run.running
      ? "The first ones are being played. Reload this page in a moment."
      : "It was stopped before any ended. The same eval command with the same --out resumes it.";
    return [head, empty("No episode has ended", advice)];
  }

  const episodes = episodeSection(run, params, source, (where) => {
    const link = ([file, text]) => [text, source.address(`export/${file}`, where)];
    if (source.served) fill(exports, downloads("Export", Object.entries(EXPORTS).map(link)));
  });
  await episodes.ready;
  return [
    head,
    source.served && scopeFilters(run.choices, scope),
    summary(run.scores, () => episodes.jumpTo({ outcome: "unscored" })),
    run.scores.map(({ name, warnings }) =>
      warnings.map((warning) => callout("warn", `${name}: ${warning}`)),
    ),
    run.scores.length > 0 && [
      section(
        {
          title: "Leaderboard",
          hint: "Means with 95% intervals. Unscored episodes are in no mean.",
        },
        leaderboard(run.scores),
      ),
      costSection(run.scores),
      heatSection(run, episodes.jumpTo),
      causesSection(run.scores),
    ],
    episodes.element,
  ];
}

function runHead(run, { served }, exports) {
  const overrides = Object.entries(run.overrides).map(
    ([name, value]) =>
      `${words(name)}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const follow = href("follow", { run: run.name });
  const compare = href("compare", { first: run.name });
  return pageHead({
    trail: served ? [["Runs", href("")]] : [],
    title: runName(run.name),
    badge: served && run.running && pill("live", "running"),
    facts: [date(run.created_at), run.envs.join(", "), `pagergym ${run.release}`, ...overrides],
    actions: served && [
      run.running && h("a.button.primary", { href: follow }, "Follow live"),
      h("a.button", { href: compare }, "Compare"),
      exports,
    ],
  });
}

function scopeFilters(choices, scope) {
  const filters = Object.entries(SCOPES)
    .filter(([name]) => choices[name].length > 1 || scope[name])
    .map(([name, label]) =>
      filter(label, name, choices[name], scope[name], (value) =>
        go("run", { ...scope, [name]: value }),
      ),
    );
  return filters.length > 0 && h("div.row.scope", filters);
}

function summary(scores, showUnscored) {
  const sum = (pick) => scores.reduce((total, score) => total + pick(score), 0);
  const share = (rate) => Math.round(sum((s) => (rate(s) ?? 0) * (s.episodes - s.unscored)));
  const episodes = sum((score) => score.episodes);
  const unscored = sum((score) => score.unscored);
  const solved = share((score) => score.solve_rate?.mean);
  const violations = share((score) => score.violation_rate);
  const ofScored = (amount) =>
    episodes > unscored && `${percent(amount / (episodes - unscored))} of scored`;
  const why = h("button.link", { type: "button", on: { click: showUnscored } }, "See why");
  const written = sum((score) => score.completion_tokens);
  return tiles([
    ["Episodes", count(episodes), `by ${plural(scores.length, "agent")}`],
    ["Solved", count(solved), ofScored(solved)],
    ["Violations", count(violations), ofScored(violations)],
    ["Unscored", count(unscored), unscored ? why : "all have a score"],
    [
      "Tokens",
      compact(sum(tokensOf)),
      written ? `${compact(written)} generated` : "none were counted",
    ],
  ]);
}

function heatSection(run, onPick) {
  const map = h("div", heatMap(run, "reward", onPick));
  const measure = segments("Measure", MEASURES, "reward", (chosen) =>
    fill(map, heatMap(run, chosen, onPick)),
  );
  const hint = "Choose a cell to list its episodes.";
  return section({ title: "By family and tier", hint, actions: measure }, map);
}

/** Its filters narrow only the list. `onFilter` hears of them, so that an export can match. */
function episodeSection(run, params, source, onFilter) {
  const { agent, family, outcome, level, ...scope } = params;
  const filters = h("div.row");
  const list = h("div");
  const families = [...new Set(run.families.map((each) => each.family))];
  const agents = run.agents.map(({ name }) => name);
  let latest;

  async function show(chosen) {
    const { level: tier, ...rest } = chosen;
    const where = (latest = { ...scope, ...rest, tier: tier || scope.tier });
    const control = (label, name, choices) =>
      filter(label, name, choices, chosen[name], (value) => narrow({ ...chosen, [name]: value }));
    keepingFocus(filters, () =>
      fill(filters, [
        control("Agent", "agent", agents),
        control("Family", "family", families),
        !scope.tier && control("Tier", "level", run.tiers),
        control("Outcome", "outcome", OUTCOMES),
      ]),
    );
    onFilter(where);
    const content = await episodeList(source, where).catch(problem);
    if (where === latest) fill(list, content);
  }

  function narrow(chosen) {
    remember("run", { ...scope, ...chosen });
    return show(chosen);
  }

  async function jumpTo({ agent, family, tier, outcome }) {
    await narrow({ agent, family, level: tier, outcome });
    element.scrollIntoView();
    list.querySelector("a")?.focus({ preventScroll: true });
  }

  const hint = source.served ? "The latest first." : contents(run, source);
  const element = section({ title: "Episodes", hint, actions: filters }, list);
  return { element, jumpTo, ready: show({ agent, family, outcome, level }) };
}

function contents({ episodes }, { listed, replayable }) {
  if (replayable === episodes) return "Choose one to replay it.";
  const held = `This report lists the latest ${count(listed)} and can replay ${count(replayable)}.`;
  return `${held} pagergym view shows all ${count(episodes)}.`;
}
