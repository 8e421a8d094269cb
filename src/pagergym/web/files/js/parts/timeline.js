import { h } from "../dom.js";
import { extent } from "./axis.js";
import { lineChart, namedLines } from "./chart.js";
import { laneChart } from "./lanes.js";

/** Lines above lanes, on one axis. */
export function timeline(panel) {
  const { title, lines, lanes, follows, x_label: xLabel } = panel;
  const domain = extent([
    ...Object.values(lines).flatMap((points) => points.map(([x]) => x)),
    ...Object.values(lanes).flatMap((spans) => spans.flatMap(({ start, end }) => [start, end])),
  ]);
  const options = { title, xLabel, follows, xDomain: domain, filled: true, restAt: 0 };
  return h(
    "div.timeline",
    lineChart(namedLines(lines), options),
    laneChart(panel, { follows, domain }),
  );
}
