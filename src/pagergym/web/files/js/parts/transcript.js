import { append, h } from "../dom.js";
import { count, decimal, signed } from "../format.js";
import { button } from "./controls.js";
import { pill } from "./notices.js";

const FOLD_PAST_ROWS = 22;
const ROW_CHARACTERS = 100;
const INLINE_CHARACTERS = 80;

/** A tool whose only argument is a string `command` is shown, and played, as a terminal. */
export function isTerminal({ parameters }) {
  const properties = parameters.properties ?? {};
  return Object.keys(properties).length === 1 && properties.command?.type === "string";
}

/** The steps of an episode, to which more can be added as they arrive. */
export class Transcript {
  element = h("ol.transcript");
  #rewards = new Map();
  #fold;

  /** Without `fold`, for someone who plays, outputs and the instructions are shown whole. */
  constructor({ fold = true } = {}) {
    this.#fold = fold;
  }

  open(observation) {
    this.#rewards.set(observation.role, 0);
    const { system, tools, text, role } = observation;
    const section = (title, content, open) => h("details", { open }, h("summary", title), content);
    const entry = h(
      "li.step.opening",
      h("header", h("b", "Briefing"), role !== "agent" && pill("outline", role)),
      this.#output(text),
      system && section("Instructions", h("pre.prose", system), !this.#fold),
      tools?.length > 0 && section("Tools", h("dl.tools", tools.map(describeTool))),
    );
    append(this.element, entry);
  }

  /** Returns the step's element. */
  add({ action, observation }) {
    const { role, reward, ok, step, text } = observation;
    const total = (this.#rewards.get(role) ?? 0) + (reward ?? 0);
    this.#rewards.set(role, total);
    const head = h(
      "header",
      h("span.ordinal", action ? step : "·"),
      h(
        "div.call",
        this.#rewards.size > 1 && pill("outline", role),
        action ? call(action) : h("span.muted", observation.done ? "The end" : "No action"),
      ),
      !ok && action && pill("bad", "failed"),
      reward !== null && rewardSoFar(reward, total),
    );
    const entry = h(
      "li.step",
      { tabindex: -1 },
      action?.reasoning && h("div.reasoning", this.#output(action.reasoning, "prose")),
      head,
      action && this.#longArguments(action),
      this.#output(text),
    );
    append(this.element, entry);
    return entry;
  }

  #longArguments({ args }) {
    if (isCommand(args)) return null;
    const long = Object.entries(args).filter(([, value]) => !fitsInline(value));
    const block = ([name, text]) =>
      h("div.argument", h("small", name), this.#output(text, "output", true));
    return long.flatMap(blocks).map(block);
  }

  #output(text, kind = "output", fold = this.#fold) {
    if (!text.trim()) return null;
    const block = h(`pre.${kind}`, text.trimEnd());
    const lines = text.trimEnd().split("\n");
    const rows = lines.reduce((sum, line) => sum + 1 + Math.floor(line.length / ROW_CHARACTERS), 0);
    if (!fold || rows <= FOLD_PAST_ROWS) return block;
    const more = lines.length > 1 ? `Show all ${count(lines.length)} lines` : "Show all";
    const toggle = ({ currentTarget }) => {
      currentTarget.textContent = block.classList.toggle("folded") ? more : "Show less";
    };
    block.classList.add("folded");
    return [block, button(more, toggle, "unfold")];
  }
}

function describeTool({ name, description }) {
  return [h("dt", name), h("dd", description)];
}

function call({ tool, args, malformed }) {
  if (malformed) return h("span.muted", "Not a tool call");
  if (isCommand(args)) return h("code.typed", { title: tool }, args.command);
  const short = Object.entries(args).filter(([, value]) => fitsInline(value));
  const pair = ([name, value]) => [" ", h("span.muted", `${name}=`), JSON.stringify(value)];
  return h("code", h("b", tool), short.map(pair));
}

function isCommand(args) {
  return Object.keys(args).length === 1 && typeof args.command === "string";
}

function fitsInline(value) {
  const text = JSON.stringify(value);
  return text.length <= INLINE_CHARACTERS && !text.includes("\\n");
}

/** A long argument as [name, text] blocks. A mapping of texts, such as files, gets one for each. */
function blocks([name, value]) {
  if (typeof value === "string") return [[name, value]];
  const members = Array.isArray(value) ? [] : Object.entries(value);
  if (members.length && members.every(([, member]) => typeof member === "string")) {
    return members.map(([key, text]) => [`${name}: ${key}`, text]);
  }
  return [[name, JSON.stringify(value, null, 2)]];
}

function rewardSoFar(reward, total) {
  const change = Math.abs(reward) >= 0.005 && h(reward > 0 ? "b.good" : "b.bad", signed(reward));
  return h("span.so-far", { title: "The reward so far" }, change, h("span", decimal(total)));
}
