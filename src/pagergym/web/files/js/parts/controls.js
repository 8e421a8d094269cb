import { fill, h } from "../dom.js";
import { problem } from "./notices.js";

export function button(text, click, kind = "secondary") {
  return h(`button.${kind}`, { type: "button", on: { click } }, text);
}

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small.hint", hint));
}

/** A choice is a value, or [value, text]. */
export function options(choices, chosen) {
  return choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value, selected: value === chosen }, text);
  });
}

export function select(name, choices, chosen, onChange = () => {}) {
  const change = (event) => onChange(event.target.value);
  return h("select", { name, on: { change } }, options(choices, chosen));
}

/** A select that narrows a list. Its first choice is all of them. */
export function filter(label, name, choices, chosen, onChange) {
  const known = !chosen || choices.some((choice) => [choice].flat()[0] === chosen);
  const all = [["", "all"], ...choices, ...(known ? [] : [chosen])];
  return h("label.filter", h("span", label), select(name, all, chosen, onChange));
}

export function checkbox(label, checked, onChange = () => {}) {
  const change = (event) => onChange(event.target.checked);
  return h("label.check", h("input", { type: "checkbox", checked, on: { change } }), label);
}

/** Radio buttons in a row. Each choice is [value, text]. */
export function segments(name, choices, chosen, onChange) {
  const segment = ([value, text]) => {
    const on = { change: () => onChange(value) };
    return h("label", h("input", { type: "radio", name, checked: value === chosen, on }), text);
  };
  return h("div.segments", { role: "radiogroup", "aria-label": name }, choices.map(segment));
}

/** A form that runs `submit` once at a time, and shows what went wrong with it. */
export function form(kind, submit, ...content) {
  const trouble = h("div.trouble");
  let sending = false;

  async function send(event) {
    event.preventDefault();
    if (sending) return;
    sending = true;
    fill(trouble);
    try {
      await submit();
    } catch (error) {
      fill(trouble, problem(error));
    }
    sending = false;
  }

  return singleClicks(h(`form.${kind}`, { on: { submit: send } }, content, trouble));
}

/** Buttons in `element` ignore the second half of a double click, which may land on a new one. */
export function singleClicks(element) {
  const swallow = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  element.addEventListener("click", swallow, { capture: true });
  return element;
}

/** A button that opens a list of links. Each link is [text, address]. */
export function downloads(title, links) {
  const close = () => (menu.open = false);
  const on = {
    keydown: (event) => event.key === "Escape" && close(),
    focusout: (event) => !menu.matches(":hover") && !menu.contains(event.relatedTarget) && close(),
  };
  const items = links.map(([text, href]) => h("a", { href, download: true }, text));
  const list = h("div.card", { on: { click: close } }, items);
  const menu = h("details.menu", { on }, h("summary.button", title), list);
  return menu;
}
