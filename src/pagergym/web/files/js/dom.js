// Every element is built here, and every string becomes a text node. Nothing is parsed as HTML.

const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const SVG_TAGS = new Set(["svg", "path"]);

/** Spell out control characters, which would otherwise hide or reorder text. */
export function printable(text) {
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return code.length > 2 ? `\\u${code}` : `\\x${code}`;
  });
}

/**
 * `h("a.quiet", { href }, "text", child)`. Among the attributes, `on` holds listeners and `style`
 * holds CSS properties. Children may be nested in arrays; null, undefined and false are left out.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) configure(element, children.shift());
  return append(element, children);
}

export function append(element, ...children) {
  for (const child of children.flat(Infinity)) {
    if (isAbsent(child)) continue;
    element.append(child instanceof Node ? child : printable(String(child)));
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren();
  return append(element, children);
}

/** A function that redraws `element` from some data, unless that data is what it last drew. */
export function redrawn(element, draw) {
  let drawn;
  return (data) => {
    const fresh = JSON.stringify(data);
    if (fresh !== drawn) keepingFocus(element, () => fill(element, draw(data)));
    drawn = fresh;
  };
}

/** After a redraw, give the keyboard back to the control of the same name, or the same link. */
export function keepingFocus(element, redraw) {
  const identity = (control) => control.getAttribute("name") ?? control.getAttribute("href");
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  redraw();
  if (!focused) return;
  const controls = [...element.querySelectorAll("[name], [href]")];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

function configure(element, { on = {}, style = {}, ...attributes }) {
  for (const [type, listener] of Object.entries(on)) element.addEventListener(type, listener);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (!isAbsent(value)) element.setAttribute(name, value === true ? "" : value);
  }
}

function isAbsent(value) {
  return value === null || value === undefined || value === false;
}
