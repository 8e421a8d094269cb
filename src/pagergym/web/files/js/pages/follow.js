import { every, get, post } from "../api.js";
import { fill, h, redrawn } from "../dom.js";
import { count, plural, runName } from "../format.js";
import { button } from "../parts/controls.js";
import { episodeTable } from "../parts/episodes.js";
import { pageHead, section } from "../parts/layout.js";
import { leaderboard } from "../parts/leaderboard.js";
import { callout, pill, problem } from "../parts/notices.js";
import { Watcher } from "../parts/watcher.js";
import { href } from "../router.js";

const MAX_WATCHED = 4;
const REFRESH_MS = 600;

export async function followPage({ run }, { signal }) {
  const first = await get("live", { run });
  const watchers = first.lineup
    .slice(0, MAX_WATCHED)
    .map((agent) => new Watcher(run, agent, signal));
  const [head, progress, trouble, results] = [h("div"), h("div"), h("div.trouble"), h("div.page")];
  const fail = (error) => fill(trouble, problem(error));
  const stop = () => post("races/stop", { run }).catch(fail);
  const showHead = redrawn(head, (state) => followHead(run, state, stop));
  const showProgress = redrawn(progress, progressBar);
  const showResults = redrawn(results, (state) => standings(run, state));

  async function update(state) {
    const { running, stoppable, episodes, planned, agents, recent, error } = state;
    const raced = planned === 2 && recent.length === 2 && recent[0].task === recent[1].task;
    showHead({ running, stoppable, complete: episodes >= planned, task: raced && recent[0].task });
    showProgress({ episodes, planned, playing: state.playing.length });
    if (planned > state.lineup.length) showResults({ agents, recent });
    fill(trouble, error && callout("bad", error));
    const busy = await Promise.all(watchers.map((watcher) => watcher.update(state)));
    return running || busy.some(Boolean);
  }

  await update(first);
  every(REFRESH_MS, signal, async () => update(await get("live", { run })), fail);
  const screens = watchers.map(({ element }) => element);
  return [head, progress, trouble, h("div.pair", screens), results];
}

function followHead(run, { running, stoppable, complete, task }, stop) {
  const ended = complete ? pill("plain", "finished") : pill("warn", "stopped");
  return pageHead({
    trail: [["Live", href("live")]],
    title: runName(run),
    badge: running ? pill("live", "running") : ended,
    actions: [
      stoppable && button("Stop", stop),
      task && h("a.button", { href: href("compare", { first: run, task }) }, "Side by side"),
      h("a.button", { href: href("run", { run }) }, "Open the run"),
    ],
  });
}

function progressBar({ episodes, planned, playing }) {
  const max = Math.max(planned, episodes);
  const text = `${count(episodes)} of ${plural(max, "episode")} ended, ${count(playing)} in play`;
  return h("label.progress", h("progress", { value: episodes, max }), h("span.hint", text));
}

function standings(run, { agents, recent }) {
  if (!recent.length) return null;
  return [
    section({ title: "So far" }, leaderboard(agents)),
    section({ title: "Just ended" }, episodeTable(run, recent)),
  ];
}
