import { h } from "../dom.js";
import { form } from "./controls.js";

/** A prompt for a tool that takes a command. `calls` are the episode's calls so far. */
export function terminalBox({ name }, { send, calls, draft }) {
  const edits = new Map(); // as in a shell, a line keeps what was typed on it while others are shown
  let back = 0;

  async function run() {
    const command = input.value;
    if (!command.trim()) return;
    type("");
    try {
      await send({ tool: name, args: { command } });
    } catch (error) {
      type(command + input.value);
      throw error;
    }
    edits.clear();
    back = 0;
  }

  function type(text) {
    input.value = text;
    draft.write(text);
  }

  function keydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      return box.requestSubmit();
    }
    const move = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const earlier = calls.filter(({ tool }) => tool === name).map(({ args }) => args.command);
    const original = (line) => earlier[earlier.length - line] ?? "";
    if (!move || (input.value.includes("\n") && input.value !== original(back))) return;
    event.preventDefault();
    edits.set(back, input.value);
    back = Math.min(earlier.length, Math.max(0, back + move));
    input.value = edits.get(back) ?? original(back);
  }

  const input = h("textarea", {
    rows: 1,
    "aria-label": "Command",
    placeholder: "Type a command",
    title: "Enter runs it, and Shift+Enter adds a line",
    spellcheck: "false",
    autocapitalize: "off",
    on: { keydown, input: () => draft.write(input.value) },
  });
  input.value = draft.read() ?? "";
  const line = h("div.prompt", input, h("button", { type: "submit" }, "Run"));
  const box = form("terminal", run, line);
  return { name, element: box, isUnsent: () => input.value.trim() !== "" };
}
