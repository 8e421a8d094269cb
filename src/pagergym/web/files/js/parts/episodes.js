import { append, fill, h } from "../dom.js";
import { NOTHING, compact, count, decimal, duration } from "../format.js";
import { href, keep, query } from "../router.js";
import { button } from "./controls.js";
import { breakable, table, tableRows } from "./layout.js";
import { empty, outcomePill, pill, problem } from "./notices.js";

export const OUTCOMES = [
  "solved",
  ["failed", "not solved"],
  ["violation", "with a violation"],
  "unscored",
];

export function episodeTable(run, episodes) {
  return table(columns(run), episodes);
}

/** The episodes that match `where`, the latest first, a page at a time. Back finds as many. */
export async function episodeList(source, where) {
  const listing = query(Object.fromEntries(Object.entries(where).sort()));
  const wanted = history.state?.listing === listing ? history.state.listed : 0;
  let { episodes, before } = await source.get("episodes", where);
  while (before !== null && episodes.length < wanted) {
    const next = await source.get("episodes", { ...where, before });
    [episodes, before] = [[...episodes, ...next.episodes], next.before];
  }
  if (!episodes.length) {
    return empty("No episode matches", "Set a filter back to all to see more of this run.");
  }
  const list = episodeTable(where.run, episodes);
  const footer = h("div.more", before !== null && button("Show more", showMore));

  async function showMore({ currentTarget: more }) {
    more.disabled = true;
    try {
      ({ episodes, before } = await source.get("episodes", { ...where, before }));
    } catch (error) {
      return fill(footer, problem(error));
    }
    const rows = tableRows(columns(where.run), episodes);
    append(list.querySelector("tbody"), rows);
    keep({ listing, listed: list.querySelectorAll("tbody tr").length });
    rows[0]?.querySelector("a")?.focus();
    more.disabled = false;
    more.hidden = before === null;
  }

  return [list, footer];
}

function columns(run) {
  return [
    { title: "Task", kind: "task", cell: (episode) => task(run, episode) },
    { title: "Agent", kind: "name", cell: (episode) => episode.agent },
    { title: "Outcome", cell: outcomePill },
    { title: "Reward", kind: "number", cell: (episode) => h("b", decimal(episode.reward)) },
    { title: "Steps", kind: "number", cell: (episode) => count(episode.steps) },
    { title: "Time", kind: "number", cell: (episode) => duration(episode.seconds) },
    { title: "Tokens", kind: "number", cell: ({ tokens }) => (tokens ? compact(tokens) : NOTHING) },
  ];
}

function task(run, episode) {
  const why = episode.unscored ?? episode.violations[0] ?? episode.error;
  const link = { href: href("replay", { run, id: episode.id }) };
  return [
    episode.absent ? breakable(episode.task) : h("a", link, breakable(episode.task)),
    episode.reserved && pill("outline", "reserved"),
    why && h("p.hint.reason", why),
  ];
}
