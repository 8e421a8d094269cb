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

export async function runPage(params, { source, signal }) {
  const { env, tier, split } = params;
  const scope = { run: params.run, env, tier, split };
  const run = await source.get("run", scope);
  const exports = h("div");
  let view = params;
  const change = (changes) => {
    view = { ...view, ...changes };
    if (!signal.aborted) remember("run", view);
  };
  const head = runHead(run, source, exports);
  if (!run.episodes) {
    const advice = run.running
      ? "The first ones are being played. Reload this page in a moment."
      : "It was stopped before any ended. The same eval command with the same --out resumes it.";
    return [head, empty("No episode has ended", advice)];
  }

  const episodes = episodeSection(run, scope, params, source, (chosen, where) => {
    change(chosen);
    if (source.served) fill(exports, exportMenu(source, scope, where));
  });
  await episodes.ready;
  return [
    head,
    source.served && scopeFilters(run.choices, scope, (changes) => ({ ...view, ...changes })),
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
      heatSection(run, params.measure, change, episodes.jumpTo),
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

/** Scores are those that the page shows, whatever the list of episodes is narrowed to. */
function exportMenu({ address }, scope, listed) {
  return downloads("Export", [
    ["Scores as CSV", address("export/scores.csv", scope)],
    ["Listed episodes as CSV", address("export/episodes.csv", listed)],
    ["Scores and their episodes as JSON", address("export/run.json", scope)],
    ["The whole run as a report", address("export/report.html", scope)],
  ]);
}

function scopeFilters(choices, scope, viewWith) {
  const filters = Object.entries(SCOPES)
    .filter(([name]) => choices[name].length > 1 || scope[name])
    .map(([name, label]) =>
      filter(label, name, choices[name], scope[name], (value) =>
        go("run", viewWith({ [name]: value, family: null, level: null })),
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

function heatSection(run, wanted, change, onPick) {
  const [first] = MEASURES.find(([name]) => name === wanted) ?? MEASURES[0];
  const map = h("div", heatMap(run, first, onPick));
  const measure = segments("Measure", MEASURES, first, (chosen) => {
    change({ measure: chosen });
    fill(map, heatMap(run, chosen, onPick));
  });
  const hint = "Choose a cell to list its episodes.";
  return section({ title: "By family and tier", hint, actions: measure }, map);
}

/** Its filters narrow only the list. `onFilter` hears of them, and of what they select. */
function episodeSection(run, scope, { agent, family, outcome, level }, source, onFilter) {
  const filters = h("div.row");
  const list = h("div");
  // Two environments may each have a family of one name, which then goes by ENV/FAMILY.
  const isShared = (name) => run.families.filter((each) => each.family === name).length > 1;
  const nameOf = ({ env, family }) => (isShared(family) ? `${env}/${family}` : family);
  const families = run.families.map(nameOf);
  const agents = run.agents.map(({ name }) => name);
  let latest;

  async function show(chosen) {
    const { level: tier, ...rest } = chosen;
    const named = run.families.find((each) => `${each.env}/${each.family}` === chosen.family);
    const narrowed = named && { env: named.env, family: named.family };
    const where = (latest = { ...scope, ...rest, ...narrowed, tier: tier || scope.tier });
    const control = (label, name, choices) =>
      filter(label, name, choices, chosen[name], (value) => show({ ...chosen, [name]: value }));
    keepingFocus(filters, () =>
      fill(filters, [
        control("Agent", "agent", agents),
        control("Family", "family", families),
        !scope.tier && control("Tier", "level", run.tiers),
        control("Outcome", "outcome", OUTCOMES),
      ]),
    );
    onFilter(chosen, where);
    const content = await episodeList(source, where).catch(problem);
    if (where === latest) fill(list, content);
  }

  async function jumpTo({ agent, env, family, tier, outcome }) {
    await show({ agent, family: nameOf({ env, family }), level: tier, outcome });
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
