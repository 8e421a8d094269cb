// The report draws the console's own pages, from data in the file rather than from a server.

import { replayPage } from "./pages/replay.js";
import { runPage } from "./pages/run.js";
import { route } from "./router.js";
import { themeSwitch } from "./theme.js";

const PAGE_SIZE = 50;
const OUTCOMES = {
  solved: (episode) => episode.solved,
  failed: (episode) => !episode.solved && episode.reward !== null,
  violation: (episode) => episode.violations.length > 0,
  unscored: (episode) => episode.reward === null,
};

const data = JSON.parse(document.getElementById("data").textContent);
const transcripts = new Map(data.transcripts.map((episode) => [episode.id, episode]));

function episodes({ outcome, before, run, ...wanted }) {
  const matching = data.episodes
    .filter(OUTCOMES[outcome] ?? (() => true))
    .filter((row) => Object.entries(wanted).every(([key, value]) => !value || row[key] === value));
  const start = before ?? 0;
  const end = start + PAGE_SIZE;
  return {
    episodes: matching
      .slice(start, end)
      .map((row) => ({ ...row, absent: !transcripts.has(row.id) })),
    before: end < matching.length ? end : null,
  };
}

function episode({ id }) {
  if (!transcripts.has(id)) throw new Error("This report does not hold that episode's transcript.");
  return transcripts.get(id);
}

const answers = { run: () => data.run, episodes, episode };

themeSwitch(document.getElementById("theme"));
route(
  { run: runPage, replay: replayPage },
  {
    served: false,
    listed: data.episodes.length,
    replayable: transcripts.size,
    get: async (path, params) => answers[path](params),
  },
);
