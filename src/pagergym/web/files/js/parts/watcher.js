import { Refusal, get, sleep } from "../api.js";
import { fill, h } from "../dom.js";
import { decimal } from "../format.js";
import { href } from "../router.js";
import { checkbox } from "./controls.js";
import { outcomePill, waiting } from "./notices.js";
import { Transcript } from "./transcript.js";

const STEP_MS = 350;
const CATCH_UP_MS = 4000;
const LINGER_MS = 3000;

/**
 * Shows one agent's episodes as they are played, one after another. Steps that arrive together
 * are shown one by one, so that a scripted agent, which takes no time, can be watched too.
 */
export class Watcher {
  #run;
  #agent;
  #signal;
  #id = null;
  #transcript;
  #shown = 0;
  #showing = false;
  #endedAt = null;
  #advances = true;
  #atTheEnd = true; // until the reader scrolls up
  #task = h("p.hint", "No episode yet");
  #status = h("div.status");
  #screen = h("div.screen", { role: "log", tabindex: 0 });
  #advance = checkbox("Go on to the next", true, (on) => (this.#advances = on));

  constructor(run, agent, signal) {
    this.#run = run;
    this.#agent = agent;
    this.#signal = signal;
    this.#screen.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#screen;
      this.#atTheEnd = scrollTop + clientHeight >= scrollHeight - 40;
    });
    const head = h("header", h("div", h("h2", agent), this.#task), this.#advance);
    this.element = h("section.card.console", head, this.#screen, this.#status);
  }

  /** Returns whether there is more to show of the episode in hand. */
  async update({ running, playing, recent, planned, lineup }) {
    this.#advance.hidden = !running || planned <= lineup.length;
    if (this.#showing) return true;
    const lingered = this.#endedAt !== null && Date.now() - this.#endedAt > LINGER_MS;
    if (this.#id === null || (lingered && this.#advances)) {
      const next = [...playing, ...recent].find(({ agent }) => agent === this.#agent);
      if (next && next.id !== this.#id) this.#begin(next);
    }
    if (this.#id === null) {
      fill(this.#status, running ? waiting("Starting…") : h("p.hint", "It has played nothing."));
    }
    if (this.#id === null || this.#endedAt !== null) return false;
    try {
      this.#show(await get("episode", { run: this.#run, id: this.#id }));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#end(h("p.hint", "It was stopped before the end, so it has no grade."));
    }
    return true;
  }

  #begin({ id, task }) {
    this.#id = id;
    this.#shown = 0;
    this.#endedAt = null;
    this.#atTheEnd = true;
    this.#transcript = new Transcript();
    fill(this.#task, task);
    fill(this.#screen, this.#transcript.element);
    fill(this.#status, waiting("Playing…"));
  }

  async #show({ opening, steps, grade }) {
    const fresh = [...opening, ...steps].slice(this.#shown);
    this.#showing = true;
    for (const item of fresh) {
      if (item.observation) this.#transcript.add(item);
      else this.#transcript.open(item);
      this.#follow();
      await sleep(Math.min(STEP_MS, CATCH_UP_MS / fresh.length));
      if (this.#signal.aborted) return;
    }
    this.#follow(); // the first steps may have come before the page was drawn
    this.#shown += fresh.length;
    this.#showing = false;
    if (!grade) return;
    const replay = h(
      "a.button",
      { href: href("replay", { run: this.#run, id: this.#id }) },
      "Replay",
    );
    this.#end(h("div.row", h("b.figure", decimal(grade.reward)), outcomePill(grade)), replay);
    if (grade.unscored) fill(this.#task, grade.unscored);
  }

  #follow() {
    if (this.#atTheEnd) this.#screen.scrollTop = this.#screen.scrollHeight;
  }

  #end(...content) {
    this.#endedAt = Date.now();
    fill(this.#status, content);
    this.#follow();
  }
}
