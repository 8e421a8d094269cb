// Form controls from a JSON Schema. An input is `{ element, value(), draft() }`. A value of
// undefined leaves the argument out, and the episode checks the rest, as it does a model's.
// A draft is what was typed, valid or not, and an input starts from one that is `saved`.

import { append, h } from "../dom.js";
import { words } from "../format.js";
import { button, field, select } from "./controls.js";

const SHORT_TEXT = 4096;

export function objectInput({ properties = {}, required = [] }, needed = true, saved) {
  const members = Object.entries(properties).map(([name, schema]) => {
    const input = inputFor(schema, needed && required.includes(name), saved?.[name]);
    const label = [words(name), !required.includes(name) && h("span.muted", " optional")];
    return { name, input, element: labelled(label, input, schema.description) };
  });

  function value() {
    const given = members.map(({ name, input }) => [name, input.value()]).filter(hasValue);
    return given.length || needed ? Object.fromEntries(given) : undefined;
  }

  const element = h(
    "div.fields",
    members.map((member) => member.element),
  );
  const draft = () => Object.fromEntries(members.map(({ name, input }) => [name, input.draft()]));
  return { element, value, draft, group: true };
}

function inputFor(given, needed, saved) {
  const variants = given.anyOf?.filter(({ type }) => type !== "null") ?? [];
  const schema = variants.length === 1 ? { ...given, ...variants[0] } : given;
  const listed = "const" in schema || schema.enum;
  if (!listed && schema.type === "array") {
    return listInput((item) => inputFor(schema.items ?? {}, false, item), needed, saved);
  }
  if (!listed && schema.type === "object") {
    return (schema.properties ? objectInput : mappingInput)(schema, needed, saved);
  }
  const input = singleInput(schema, needed);
  if (typeof saved === "string") input.element.value = saved;
  return { ...input, draft: () => input.element.value };
}

function singleInput(schema, needed) {
  if ("const" in schema) return choiceInput([schema.const], needed);
  if (schema.enum) return choiceInput(schema.enum, needed);
  switch (schema.type) {
    case "boolean":
      return choiceInput([true, false], needed);
    case "integer":
    case "number":
      return numberInput(schema, needed);
    case "string":
      return textInput(schema, needed);
    default:
      return jsonInput(needed);
  }
}

function labelled(label, { element, group }, hint) {
  if (!group) return field(label, element, hint);
  return h("fieldset", h("legend", label), hint && h("small.hint", hint), element);
}

function hasValue([, value]) {
  return value !== undefined;
}

function choiceInput(values, needed) {
  const choices = values.map((value, index) => [String(index), String(value)]);
  const element = select(null, needed ? choices : [["", ""], ...choices]);
  return { element, value: () => values[element.value] };
}

function numberInput({ type, minimum: min, maximum: max, default: placeholder }, required) {
  const step = type === "integer" ? 1 : "any";
  const element = h("input", { type: "number", min, max, step, required, placeholder });
  return { element, value: () => (element.value === "" ? undefined : element.valueAsNumber) };
}

function textInput({ maxLength = Infinity, pattern, default: placeholder }, needed) {
  const attributes = { placeholder, spellcheck: "false", autocapitalize: "off" };
  const oneLine = pattern || maxLength <= SHORT_TEXT;
  const element = h(oneLine ? "input" : "textarea", attributes);
  return { element, value: () => element.value || (needed ? "" : undefined) };
}

function jsonInput(required) {
  const element = h("textarea", { placeholder: "JSON", spellcheck: "false", required });
  return { element, value: () => (element.value.trim() ? JSON.parse(element.value) : undefined) };
}

function listInput(createItem, needed, saved) {
  const items = new Set();
  const rows = h("div.items");
  const changed = () => rows.dispatchEvent(new Event("input", { bubbles: true }));

  function add(draft) {
    const item = createItem(draft);
    const remove = () => {
      items.delete(item);
      row.remove();
      adder.focus();
      changed();
    };
    if (!item.group) item.element.ariaLabel = "Item";
    const row = h("div.item", item.element, button("Remove", remove, "quiet"));
    items.add(item);
    append(rows, row);
    row.querySelector("input, select, textarea")?.focus();
    changed();
  }

  function value() {
    const values = [...items].map((item) => item.value()).filter((each) => each !== undefined);
    return values.length || needed ? values : undefined;
  }

  const adder = button("Add", () => add());
  if (Array.isArray(saved)) saved.forEach((draft) => add(draft));
  else if (needed) add();
  const draft = () => [...items].map((item) => item.draft());
  return { element: h("div", rows, adder), value, draft, group: true };
}

function mappingInput({ additionalProperties }, needed, saved) {
  const schema = additionalProperties?.constructor === Object ? additionalProperties : {};

  function entry(pair) {
    const key = inputFor({ type: "string", maxLength: SHORT_TEXT }, true, pair?.[0]);
    const member = inputFor(schema, true, pair?.[1]);
    const element = h("div.fields", labelled("name", key), labelled("content", member));
    const draft = () => [key.draft(), member.draft()];
    return { element, value: () => [key.value(), member.value()], draft, group: true };
  }

  const list = listInput(entry, needed, saved);
  return { ...list, value: () => list.value() && Object.fromEntries(list.value()) };
}
