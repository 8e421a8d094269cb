import { fill, h } from "../dom.js";
import { along, number, words } from "../format.js";
import { axis, extent, rounded } from "./axis.js";
import { cursor, following } from "./cursor.js";

const COLOURS = 8;

/**
 * Lines of [x, y] points, each `{ name, points, raw, colour }`; `raw` is drawn faintly behind.
 * The legend reads out the raw values under the pointer, or where the arrow keys have moved to.
 * Otherwise it gives the last ones, those at `restAt`, or those at the replay that it `follows`.
 */
export function lineChart(given, { xLabel = "step", title, follows, xDomain, filled, restAt }) {
  const lines = given
    .map((line, index) => ({ colour: index, ...line, points: line.points.filter(isPoint) }))
    .filter((line) => line.points.length);
  if (!lines.length) return h("p.hint", "Nothing was measured.");
  const all = lines.flatMap((line) => line.raw ?? line.points);
  const xs = [...new Set(all.map(([x]) => x))].sort((a, b) => a - b);
  const domain = { x: xDomain ?? extent(xs), y: rounded(extent(all.map(([, y]) => y))) };
  const values = lines.map(() => h("span"));
  const place = h("span.muted");
  const crosshair = h("i.crosshair");
  let current;
  let resting = xs.findLastIndex((x) => x <= (restAt ?? Infinity));

  function read(index) {
    current = Math.min(xs.length - 1, Math.max(0, index));
    const x = xs[current];
    crosshair.style.setProperty("--at", along(x, domain.x));
    fill(place, `${xLabel} ${number(x)}`);
    lines.forEach(({ points, raw }, line) => {
      fill(values[line], reading(raw ?? points, x, xLabel));
    });
  }

  function pointermove({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    const x = domain.x[0] + ((clientX - left) / width) * (domain.x[1] - domain.x[0]);
    const distances = xs.map((each) => Math.abs(each - x));
    read(distances.indexOf(extent(distances)[0]));
  }

  function keydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!move) return;
    event.preventDefault();
    read(current + move);
  }

  function follow(reached) {
    resting = xs.findLastIndex((x) => x <= reached);
    read(resting);
  }

  // The first line matters most, so it is drawn last, over any that runs the same way.
  const paths = lines.toReversed().map((line) => [
    line.raw && h("path.raw", { d: trace(line.raw, domain), style: paint(line) }),
    h(line.points.length > 1 ? "path" : "path.dot", {
      d: trace(line.points, domain),
      style: paint(line),
    }),
  ]);
  const on = { pointermove, keydown, pointerleave: () => read(resting) };
  const plot = h(
    "div.plot-area",
    { tabindex: 0, role: "img", "aria-label": `${title}. The arrow keys read its values.`, on },
    axis("y", domain.y),
    h(
      "svg",
      { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" },
      filled && area(lines[0], domain),
      paths,
    ),
    cursor(follows, domain.x),
    crosshair,
  );
  const key = (line, index) => h("span.key", { style: paint(line) }, line.name, values[index]);
  read(resting);
  const chart = h(
    "div.chart",
    plot,
    axis("x", domain.x, { whole: xs.every(Number.isInteger) }),
    h("div.legend", lines.map(key), place),
  );
  return following(chart, follows, follow);
}

/** A panel's lines, as `lineChart` takes them. */
export function namedLines(lines) {
  return Object.entries(lines).map(([name, points]) => ({ name: words(name), points }));
}

/** A line has no value past its end, so there the legend says where it ended. */
function reading(points, x, xLabel) {
  const [lastX, lastY] = points.at(-1);
  if (x > lastX) return h("span.muted", `ended at ${xLabel} ${number(lastX)} on ${number(lastY)}`);
  return h("b", number(points.findLast((point) => point[0] <= x)?.[1]));
}

/** The area between a line and the foot of the plot. */
function area(line, domain) {
  const foot = ([x]) => [x, domain.y[0]];
  const outline = [foot(line.points[0]), ...line.points, foot(line.points.at(-1))];
  return h("path.area", { d: trace(outline, domain), style: paint(line) });
}

function isPoint(point) {
  return point.every(Number.isFinite);
}

export function paint({ colour }) {
  const dashed = Math.floor(colour / COLOURS) % 2 === 1;
  return { "--colour": `var(--series-${colour % COLOURS})`, "--dashes": dashed ? "5 5" : "none" };
}

/** The closing "h0" makes a lone point show as a dot. */
export function trace(points, { x, y }) {
  const scaled = (value, [low, high]) => (((value - low) / (high - low)) * 1000).toFixed(1);
  const upright = [y[1], y[0]];
  const corners = points.map((point) => `${scaled(point[0], x)} ${scaled(point[1], upright)}`);
  return `M${corners.join("L")}h0`;
}
