import { h } from "../dom.js";
import { compact, date, duration, plural, runName } from "../format.js";
import { dollars } from "../parts/costs.js";
import { followPlace } from "../parts/cursor.js";
import { gradeCard } from "../parts/grade.js";
import { pageHead } from "../parts/layout.js";
import { callout, empty, pill } from "../parts/notices.js";
import { panelCards } from "../parts/panels.js";
import { stepper } from "../parts/stepper.js";
import { Transcript } from "../parts/transcript.js";
import { href, remember } from "../router.js";

export async function replayPage({ run, id, at }, { source, signal }) {
  const episode = await source.get("episode", { run, id });
  const { steps, grade } = episode;
  const transcript = new Transcript();
  episode.opening.forEach((observation) => transcript.open(observation));
  const entries = steps.map((step) => transcript.add(step));
  const aside = h(
    "aside",
    grade ? gradeCard(episode) : callout("warn", "This episode is still in play."),
    panelCards(episode.panels),
  );

  function onMove(index) {
    const { step } = steps[index].observation;
    const [first] = episode.opening;
    const before = steps.findLast((each) => each.observation.step < step)?.observation ?? first;
    followPlace(aside, { step, budget: first.budget_left - before.budget_left });
    remember("replay", { run, id, at: index + 1 });
  }

  const strip = steps.length > 0 && stepper(steps, entries, { signal, onMove });
  if (strip && Number(at) > 0) requestAnimationFrame(() => strip.move(Math.floor(at) - 1));
  const story = episode.opening.length
    ? [strip && strip.element, transcript.element]
    : empty("It never began", "Run the same eval command with the same --out to try it again.");
  return [replayHead(run, episode, source), h("div.split", h("div.story", story), aside)];
}

export function episodeFacts(episode) {
  const tokens = episode.prompt_tokens + episode.completion_tokens;
  return [
    plural(episode.step_count, "step"),
    duration(episode.seconds),
    tokens > 0 && `${compact(tokens)} tokens`,
    Number.isFinite(episode.cost) && dollars(episode.cost),
  ];
}

function replayHead(run, episode, { served }) {
  const { task, agent, grade } = episode;
  const compare = href("compare", { first: run, first_agent: agent, task, first_id: episode.id });
  const playable = task.startsWith(`${episode.env}/`) && episode.split !== "heldout";
  return pageHead({
    trail: served
      ? [
          ["Runs", href("")],
          [runName(run), href("run", { run })],
        ]
      : [["Report", href("")]],
    title: task,
    badge: episode.reserved && pill("outline", "reserved"),
    facts: [h("b", agent), ...(grade ? [...episodeFacts(episode), date(episode.started_at)] : [])],
    actions: served && [
      h("a.button", { href: compare }, "Compare"),
      playable && h("a.button", { href: href("play", { task }) }, "Play this task"),
    ],
  });
}
