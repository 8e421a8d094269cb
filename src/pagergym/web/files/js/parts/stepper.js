import { fill, h } from "../dom.js";
import { decimal } from "../format.js";
import { button } from "./controls.js";

const KEYS = { j: 1, k: -1 };

/**
 * A strip with a tick for each step, which moves through a transcript with j and k.
 * `entries` are the steps' elements, and `onMove` hears the index of the step that was chosen.
 */
export function stepper(steps, entries, { signal, onMove }) {
  const position = h("span.position", { "aria-live": "polite" });
  const last = steps.at(-1).observation.step;
  let current = -1;

  function move(index) {
    for (const marked of [entries[current], ticks[current]]) marked?.classList.remove("current");
    current = Math.min(steps.length - 1, Math.max(0, index));
    for (const marked of [entries[current], ticks[current]]) marked.classList.add("current");
    entries[current].scrollIntoView({ block: "start" });
    const { step, role } = steps[current].observation;
    const own = steps.slice(0, current + 1).filter((each) => each.observation.role === role);
    const total = own.reduce((sum, each) => sum + (each.observation.reward ?? 0), 0);
    fill(position, `Step ${step} of ${last} · reward ${decimal(total)}`);
    onMove(current);
  }

  function keydown(event) {
    const busy = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog");
    if (busy || !KEYS[event.key]) return;
    move(current + KEYS[event.key]);
    entries[current].focus({ preventScroll: true });
  }

  const ticks = steps.map(({ action, observation }, index) =>
    h("i", {
      title: `${observation.step}: ${action?.tool ?? "no action"}`,
      "data-tone": tone(observation),
      on: { click: () => move(index) },
    }),
  );
  addEventListener("keydown", keydown, { signal });
  fill(position, h("kbd", "j"), " ", h("kbd", "k"), " to step");
  const element = h(
    "div.stepper",
    button("Back", () => move(current - 1)),
    button("Next", () => move(current + 1)),
    h("div.ticks", { "aria-hidden": "true" }, ticks),
    position,
  );
  return { element, move };
}

function tone({ ok, reward }) {
  if (!ok || reward < 0) return "bad";
  return reward > 0 ? "good" : "plain";
}
