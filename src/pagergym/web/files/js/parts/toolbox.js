import { fill, h } from "../dom.js";
import { draftOf } from "../drafts.js";
import { form } from "./controls.js";
import { objectInput } from "./schemaform.js";
import { terminalBox } from "./terminal.js";
import { isTerminal } from "./transcript.js";

/**
 * A role's tools: a terminal for any that takes a command, and a form for each of the others.
 * `calls` grows as the role acts, each `{ tool, args, ok }`. `unsent()` names the tools that hold
 * something typed which no call has taken.
 */
export function toolbox(tools, { role, send, calls }) {
  const wiring = ({ name }) => ({ send, calls, draft: draftOf(role, name) });
  const shell = tools.find(isTerminal);
  const terminal = shell && terminalBox(shell, wiring(shell));
  const forms = tools.filter((tool) => tool !== shell).map((tool) => toolForm(tool, wiring(tool)));
  const heading = h("h2", "Tools");
  return {
    terminal: terminal?.element,
    forms: forms.length > 0 && tabbed(heading, forms, draftOf(role)),
    heading,
    unsent: () => [terminal, ...forms].filter((each) => each?.isUnsent()).map(({ name }) => name),
  };
}

function tabbed(heading, forms, chosen) {
  const first = forms.find(({ name }) => name === chosen.read()) ?? forms[0];
  const stage = h("div", first.element);
  const tab = ({ name, element }) => {
    const change = () => {
      chosen.write(name);
      fill(stage, element);
    };
    const radio = { type: "radio", name: "tool", checked: name === first.name, on: { change } };
    return h("label", h("input", radio), name);
  };
  const tabs = h("div.chips", { role: "radiogroup", "aria-label": "Tool" }, forms.map(tab));
  return h("section.card.toolbox", heading, tabs, stage);
}

/** A form keeps what was typed, since the next call is often the last one put right. */
function toolForm({ name, description, parameters }, { send, calls, draft }) {
  const blank = JSON.stringify(objectInput(parameters).draft());
  const args = objectInput(parameters, true, draft.read());
  const element = form(
    "stack",
    () => send({ tool: name, args: args.value() }),
    h("p.hint", description),
    args.element,
    h("button.primary", { type: "submit", title: "Ctrl+Enter" }, `Call ${name}`),
  );

  // A call may end the episode, so Enter alone in a field must not make one.
  function keydown(event) {
    if (event.key !== "Enter") return;
    const chord = event.ctrlKey || event.metaKey;
    if (chord || !event.target.matches("textarea, button")) event.preventDefault();
    if (chord && !event.repeat) element.requestSubmit();
  }

  function isUnsent() {
    if (JSON.stringify(args.draft()) === blank) return false;
    try {
      const typed = JSON.stringify(args.value());
      const taken = calls.filter(({ tool, ok }) => ok && tool === name);
      return !taken.some((call) => JSON.stringify(call.args) === typed);
    } catch {
      return true; // JSON that is half written
    }
  }

  element.addEventListener("keydown", keydown);
  element.addEventListener("input", () => draft.write(args.draft()));
  return { name, element, isUnsent };
}
