import { every, get } from "../api.js";
import { h, redrawn } from "../dom.js";
import { compact, count, date, decimal, plural, runName } from "../format.js";
import { intervalBar } from "../parts/interval.js";
import { pageHead } from "../parts/layout.js";
import { tokensOf } from "../parts/leaderboard.js";
import { callout, empty, pill } from "../parts/notices.js";
import { href, remember } from "../router.js";

const AGENTS_SHOWN = 4;
const REFRESH_MS = 5000;

export async function runsPage({ search: wanted }, { signal }) {
  let listing = await get("runs");
  const list = h("div.stack");
  const show = redrawn(list, runList);
  const search = h("input", {
    type: "search",
    placeholder: "Run, agent or environment",
    "aria-label": "Filter the runs",
    value: wanted,
    hidden: listing.runs.length < 2 && !wanted,
    on: { input: narrow },
  });

  function narrow() {
    remember("", { search: search.value });
    update();
  }

  function update() {
    show({ ...listing, wanted: search.value.trim().toLowerCase() });
  }

  update();
  every(REFRESH_MS, signal, async () => {
    listing = await get("runs");
    update();
  });
  return [pageHead({ title: "Runs", facts: [listing.folder], actions: search }), list];
}

function noRuns(folder) {
  return empty(
    "No runs here yet",
    "Score two baselines with this command, and the run appears here as it goes.",
    baselinesCommand(folder),
    h("a.button.primary", { href: href("play") }, "Take a page yourself"),
    h("a.button", { href: href("live") }, "Watch a baseline"),
  );
}

export function baselinesCommand(folder) {
  const out = shellWord(`${folder}/baselines`);
  return `pagergym eval desk --agent oracle --agent noop --tier easy --out ${out}`;
}

function shellWord(text) {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function runList({ folder, runs, damaged, wanted }) {
  const matching = runs.filter(({ name, envs, agents }) =>
    [name, ...envs, ...agents.map((agent) => agent.name)].join(" ").toLowerCase().includes(wanted),
  );
  const nothing = runs.length ? empty("No run matches", "Shorten the filter.") : noRuns(folder);
  return [
    damaged.map(({ name, error }) => callout("warn", h("b", `${runName(name)}: `), error)),
    matching.length ? matching.map(runCard) : nothing,
  ];
}

function runCard(run) {
  const tokens = run.agents.reduce((sum, agent) => sum + tokensOf(agent), 0);
  const unfinished = run.planned > run.episodes;
  const facts = [
    date(run.created_at),
    unfinished
      ? `${count(run.episodes)} of ${plural(run.planned, "episode")}`
      : plural(run.episodes, "episode"),
    tokens > 0 && `${compact(tokens)} tokens`,
  ];
  const hidden = run.agents.length - AGENTS_SHOWN;
  return h(
    "a.card.run",
    { href: href("run", { run: run.name }) },
    h(
      "div",
      h("h2", runName(run.name)),
      h(
        "p.facts",
        facts.filter(Boolean).map((fact) => h("span", fact)),
      ),
      h(
        "div.row.tags",
        run.running && pill("live", "running"),
        run.envs.map((env) => pill("outline", env)),
        run.unscored > 0 && pill("warn", `${count(run.unscored)} unscored`),
      ),
    ),
    h(
      "div.standings",
      run.agents.slice(0, AGENTS_SHOWN).map(standing),
      hidden > 0 && h("span.hint", `and ${count(hidden)} more`),
    ),
  );
}

function standing({ name, reward }) {
  return h("div", h("span", name), intervalBar(reward), h("b", decimal(reward?.mean)));
}
