import { Refusal, get, post, sleep } from "../api.js";
import { append, fill, h } from "../dom.js";
import { count, runName } from "../format.js";
import { button } from "../parts/controls.js";
import { gradeCard } from "../parts/grade.js";
import { pageHead } from "../parts/layout.js";
import { callout, pill, problem, waiting } from "../parts/notices.js";
import { panelCards } from "../parts/panels.js";
import { toolbox } from "../parts/toolbox.js";
import { Transcript } from "../parts/transcript.js";
import { href } from "../router.js";

const RETRY_MS = 2000;

/** An episode in play. `onLeave` gets the task to offer next. */
export function playing({ id, task, blind }, { signal, onLeave }) {
  const [env, , tier] = task.split("/");
  const transcript = new Transcript({ fold: false });
  const screen = h("div.screen", { role: "log", tabindex: 0 }, transcript.element);
  const [head, status, prompt, budget] = [h("div"), h("div.status"), h("div"), h("span")];
  const aside = h("aside");
  const toolboxes = new Map();
  const calls = new Map();
  let seen = 0;
  let turn = null;
  let left = false;

  async function sync(doing) {
    turn = null;
    busy(doing);
    while (!signal.aborted && !left) {
      try {
        const state = await get(`plays/${id}`, { after: seen });
        const begun = seen > 0;
        state.steps.forEach(show);
        if (state.over) return end(state);
        if (state.turn) return offer(state.turn);
        if (!begun && seen > 0) busy("Running…"); // the page was opened in the middle of a step
      } catch (error) {
        if (error instanceof Refusal) return end({ error: error.message });
        await sleep(RETRY_MS);
      }
    }
  }

  function busy(doing) {
    fill(status, waiting(doing), seen > 0 && button("Interrupt", () => tell("interrupt"), "quiet"));
  }

  function show({ action, observation }) {
    const { role, tools, ok, step } = observation;
    seen += 1;
    if (!calls.has(role)) calls.set(role, []);
    if (action) calls.get(role).push({ ...action, ok });
    if (tools) toolboxes.set(role, toolbox(tools, { role, send, calls: calls.get(role) }));
    if (tools && step === 0) transcript.open(observation);
    else reveal(transcript.add({ action, observation }));
    fill(budget, `Budget left: ${count(observation.budget_left)}`);
  }

  function offer(role) {
    turn = role;
    const { terminal, forms, heading } = toolboxes.get(role);
    const whose = () => ["It is the turn of ", pill("live", role)];
    fill(status, toolboxes.size > 1 && h("p", whose()));
    if (toolboxes.size > 1) fill(heading, whose());
    if (prompt.firstChild === (terminal || null) && aside.firstChild === (forms || null)) return;
    fill(prompt, terminal);
    fill(aside, forms);
    aside.scrollTop = 0;
    const control = prompt.querySelector("textarea") ?? aside.querySelector("input:checked");
    control?.focus({ preventScroll: true });
  }

  async function send(action) {
    if (!turn) throw new Error("Wait for the last step to end, or interrupt it.");
    await post(`plays/${id}/step`, action);
    sync("Running…");
  }

  function tell(verb) {
    return post(`plays/${id}/${verb}`).catch((error) => append(status, problem(error)));
  }

  function unsent() {
    return [...new Set([...toolboxes.values()].flatMap((each) => each.unsent()))].join(", ");
  }

  async function finish() {
    const question = `What you typed for ${unsent()} was not sent. End without it?`;
    if (unsent() && !confirm(question)) return;
    const syncing = !turn;
    await tell("finish");
    if (!syncing) sync("Grading…");
  }

  function leave(next) {
    left = true;
    onLeave(next);
  }

  function abandon() {
    const untouched = seen <= toolboxes.size && !unsent();
    if (untouched || confirm("Leave this episode without a grade?")) leave(blind ? env : task);
  }

  function end({ grade, part_notes, panels = [], run, episode, error }) {
    const replay = run && href("replay", { run, id: episode });
    const saved = run && h("p.hint", "Kept in ", h("a", { href: replay }, runName(run)), ".");
    const another = button("Take another page", () => leave(`${env}//${tier}`), "primary");
    const actions = [button("Try again", () => leave(task)), another];
    fill(head, pageHead({ title: task, facts: ["This episode is over"], actions }));
    fill(status);
    fill(prompt);
    fill(aside, grade && gradeCard({ grade, part_notes }), error && callout("bad", error), saved);
    append(aside, panelCards(panels));
    // The focus goes to no button, where a key that was meant for the episode would leave it.
    document.querySelector("main").focus({ preventScroll: true });
    aside.scrollTop = 0;
    scrollTo(0, 0);
  }

  const actions = [button("Leave", abandon, "quiet"), button("End and grade", finish)];
  fill(
    head,
    pageHead({
      title: blind ? `A page from ${env}` : task,
      facts: [blind && tier, budget],
      actions,
    }),
  );
  sync("Starting…");
  return [head, h("div.split.desk", h("div.card.console", screen, status, prompt), aside)];
}

/** What a call answered matters more than its arguments, which may fill the screen. */
function reveal(step) {
  step.scrollIntoView({ block: "nearest" });
  step.querySelector(":scope > .output")?.scrollIntoView({ block: "nearest" });
}
