import { fill, h } from "../dom.js";
import { form } from "./controls.js";
import { objectInput } from "./schemaform.js";
import { isTerminal } from "./transcript.js";

/** A role's tools: a terminal for any that takes a command, and a form for each of the others. */
export function toolbox(tools, send) {
  const terminal = tools.find(isTerminal);
  const others = tools.filter((tool) => tool !== terminal);
  return {
    terminal: terminal && terminalBox(terminal, send),
    forms: others.length > 0 && toolForms(others, send),
  };
}

function terminalBox({ name }, send) {
  const typed = [];
  let recalled = 0;

  async function run() {
    const command = input.value;
    if (!command.trim()) return;
    input.value = "";
    try {
      await send({ tool: name, args: { command } });
    } catch (error) {
      input.value = command + input.value;
      throw error;
    }
    recalled = typed.push(command);
  }

  function keydown(event) {
    const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const untouched = !input.value.includes("\n") || input.value === typed[recalled];
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      box.requestSubmit();
    } else if (move && untouched) {
      event.preventDefault();
      recalled = Math.min(typed.length, Math.max(0, recalled + move));
      input.value = typed[recalled] ?? "";
    }
  }

  const input = h("textarea", {
    rows: 1,
    "aria-label": "Command",
    placeholder: "Type a command",
    title: "Enter runs it, and Shift+Enter adds a line",
    spellcheck: "false",
    autocapitalize: "off",
    on: { keydown },
  });
  const line = h("div.prompt", input, h("button", { type: "submit" }, "Run"));
  const box = form("terminal", run, line);
  return box;
}

function toolForms(tools, send) {
  const stage = h("div");
  const forms = tools.map((tool) => toolForm(tool, send));
  const tab = ({ name }, index) => {
    const on = { change: () => fill(stage, forms[index]) };
    return h("label", h("input", { type: "radio", name: "tool", checked: index === 0, on }), name);
  };
  fill(stage, forms[0]);
  const tabs = h("div.chips", { role: "radiogroup", "aria-label": "Tool" }, tools.map(tab));
  return h("section.card.toolbox", h("h2", "Tools"), tabs, stage);
}

/** A form keeps what was typed, since the next call is often the last one put right. */
function toolForm({ name, description, parameters }, send) {
  const args = objectInput(parameters);
  const element = form(
    "stack",
    () => send({ tool: name, args: args.value() }),
    h("p.hint", description),
    args.element,
    h("button.primary", { type: "submit", title: "Ctrl+Enter" }, `Call ${name}`),
  );
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}
