import { fill, h } from "../dom.js";
import { along, number } from "../format.js";
import { axis, extent } from "./axis.js";
import { cursor } from "./cursor.js";

const INVITATION = "Point at a bar, or use the arrow keys, to read it.";
const TONES = ["plain", "warn", "good", "bad"];
const MAX_MEANINGS = 2;

/** Named rows of spans on one time axis. The caption reads out the chosen span. */
export function laneChart({ title, lanes, x_label: xLabel }, { follows, domain: shared }) {
  const spans = Object.values(lanes).flat();
  if (!spans.length) return h("p.hint", "Nothing happened.");
  const ends = spans.flatMap(({ start, end }) => [start, end]);
  const domain = shared ?? extent(ends);
  const caption = h("p.hint.caption", { "aria-live": "polite" }, INVITATION);
  const bars = [];
  let current = -1;

  function read(index) {
    bars[current]?.element.classList.remove("chosen");
    current = Math.min(bars.length - 1, Math.max(0, index));
    const { element, lane, start, end, label } = bars[current];
    element.classList.add("chosen");
    fill(caption, h("b", lane), `, ${xLabel} ${number(start)} to ${number(end)}: ${label}`);
  }

  function bar(lane, span) {
    const index = bars.length;
    const style = { "--start": along(span.start, domain), "--end": along(span.end, domain) };
    const on = { pointerenter: () => read(index) };
    const element = h("span.span", { style, on, "data-tone": span.tone }, h("span", span.label));
    bars.push({ ...span, lane, element });
    return element;
  }

  function keydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    read(current + move);
    bars[current].element.scrollIntoView({ block: "nearest" });
  }

  const rows = Object.entries(lanes).map(([lane, own]) => [
    h("span.lane-name", { title: lane }, lane),
    h(
      "div.lane",
      own.map((span) => bar(lane, span)),
      cursor(follows, domain),
    ),
  ]);
  const label = `${title}. The arrow keys read its bars.`;
  return [
    h(
      "div.lanes",
      { tabindex: 0, role: "img", "aria-label": label, on: { keydown } },
      rows,
      h("span.lane-name.muted", xLabel),
      axis("x", domain, { whole: ends.every(Number.isInteger) }),
    ),
    toneKey(Object.values(lanes)),
    caption,
  ];
}

/** What the colours mean, in lanes where a colour stands for a word or two, such as "missed". */
function toneKey(lanes) {
  const isCoded = (spans) =>
    spans.every(({ label }) => /^\w+$/.test(label)) &&
    labelsByTone(spans).every(([, labels]) => labels.length <= MAX_MEANINGS);
  const tones = labelsByTone(lanes.filter(isCoded).flat());
  const key = ([tone, labels]) => h("span.key", { "data-tone": tone }, labels.join(" or "));
  return tones.length > 1 && h("div.legend.tones", tones.map(key));
}

function labelsByTone(spans) {
  return TONES.map((tone) => [
    tone,
    [...new Set(spans.filter((span) => span.tone === tone).map(({ label }) => label))],
  ]).filter(([, labels]) => labels.length);
}
