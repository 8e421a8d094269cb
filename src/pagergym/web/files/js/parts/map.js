import { fill, h } from "../dom.js";
import { along, number } from "../format.js";
import { extent } from "./axis.js";
import { cursor, following } from "./cursor.js";

/** Groups of nodes, each with its state at the replay's place, and a strip of all its states. */
export function nodeMap({ groups, follows, x_label: xLabel }) {
  const spans = Object.values(groups).flatMap((nodes) => nodes.flatMap(({ states }) => states));
  const domain = extent(spans.flatMap(({ start, end }) => [start, end]));
  const caption = h("p.hint.caption");
  const updates = [];

  function show(x) {
    fill(caption, `At ${xLabel} ${number(x)}. Each strip covers the whole episode.`);
    updates.forEach((update) => update(x));
  }

  function piece({ start, end, label, tone }) {
    const style = { "--start": along(start, domain), "--end": along(end, domain) };
    const title = `${xLabel} ${number(start)} to ${number(end)}: ${label}`;
    return h("span.span", { style, title, "data-tone": tone });
  }

  function node({ name, note, states }) {
    const state = h("span.state");
    const element = h(
      "div.node",
      h("p", h("span", h("b", name), note && h("span.muted", ` ${note}`)), state),
      h("div.strip", states.map(piece), cursor(follows, domain)),
    );
    updates.push((x) => {
      const now = states.findLast(({ start }) => start <= x);
      element.dataset.tone = now?.tone ?? "plain";
      fill(state, now?.label ?? "unknown");
    });
    return element;
  }

  const group = ([name, nodes]) =>
    h("div", h("span.lane-name.muted", name), h("div.nodes", nodes.map(node)));
  const map = h("div.map", Object.entries(groups).map(group));
  show(0);
  return [following(map, follows, show), caption];
}
