import { every, get, post } from "../api.js";
import { fill, h, redrawn } from "../dom.js";
import { count, runName } from "../format.js";
import { field, form, options, select } from "../parts/controls.js";
import { pageHead, section, table } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { taskPicker } from "../parts/taskpicker.js";
import { go, href } from "../router.js";

const GROUPS = { yours: "Your agents", baselines: "Baselines", probes: "Probes of the grader" };
const REFRESH_MS = 3000;
const USUAL = "oracle";
const NOBODY = ["", "Nobody"];

export async function livePage({ task }, { signal }) {
  const [environments, { runs }] = await Promise.all([get("environments"), get("runs")]);
  const running = h("div");
  const show = redrawn(running, runningTable);
  const showRunning = (all) => show(all.filter((run) => run.running));
  showRunning(runs);
  every(REFRESH_MS, signal, async () => showRunning((await get("runs")).runs));
  return [
    pageHead({ title: "Live", facts: ["Start an agent, or race two, and watch the steps arrive"] }),
    raceForm(environments, task),
    section({ title: "Running now" }, running),
  ];
}

function raceForm(environments, initial) {
  const first = select("first", [USUAL], USUAL, () => (picked = true));
  const second = select("second", [NOBODY]);
  const picker = taskPicker(environments, { initial, onChange: () => (offering = offerAgents()) });
  let offering;
  let picked = false;

  async function offerAgents() {
    const task = picker.task();
    // Starting the race reports what is wrong with a task, so the old lists can stand till then.
    const agents = await get("agents", { task }).catch(() => null);
    if (!agents || task !== picker.task()) return;
    const names = Object.values(agents).flat();
    const groups = (chosen) =>
      Object.entries(GROUPS)
        .filter(([group]) => agents[group].length)
        .map(([group, label]) => h("optgroup", { label }, options(agents[group], chosen)));
    const usual = agents.yours[0] ?? USUAL;
    fill(first, groups(picked && names.includes(first.value) ? first.value : usual));
    fill(second, options([NOBODY]), groups(second.value));
  }

  async function start() {
    await offering;
    const agents = [first.value, second.value].filter(Boolean);
    if (agents[0] === agents[1]) throw new Error("Choose two different agents, or Nobody.");
    go("follow", await post("races", { task: picker.task(), agents }));
  }

  const command = h("code", "pagergym view --model NAME --base-url URL");
  return form(
    "card.setup",
    start,
    picker.element,
    h("div.fields", field("Agent", first), field("Against", second)),
    h("p.hint", "To offer a model here, start the console with ", command, "."),
    h("button.primary", { type: "submit" }, "Start"),
  );
}

function runningTable(runs) {
  if (!runs.length) {
    return empty("Nothing is running", "An eval that writes to this folder can be followed here.");
  }
  const link = ({ name }) => h("a", { href: href("follow", { run: name }) }, runName(name));
  return table(
    [
      { title: "Run", kind: "task", cell: link },
      { title: "Agents", cell: ({ agents }) => agents.map(({ name }) => name).join(", ") },
      {
        title: "Ended",
        kind: "number",
        cell: (run) => `${count(run.episodes)} of ${count(run.planned)}`,
      },
    ],
    runs,
  );
}
