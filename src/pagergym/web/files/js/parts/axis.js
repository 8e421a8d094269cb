import { h } from "../dom.js";
import { along, compact, number } from "../format.js";

export function extent(values) {
  const low = values.reduce((least, value) => Math.min(least, value), Infinity);
  const high = values.reduce((most, value) => Math.max(most, value), -Infinity);
  return high - low > Math.abs(high) * 1e-9 ? [low, high] : [low, low + (Math.abs(low) || 1)];
}

/** The domain, widened to end on round numbers. */
export function rounded(domain) {
  const size = tickSize(domain);
  return [Math.floor(domain[0] / size + 1e-9) * size, Math.ceil(domain[1] / size - 1e-9) * size];
}

/** Labels at round numbers. CSS places each by its `--at`. */
export function axis(kind, domain, { whole = false } = {}) {
  const size = Math.max(tickSize(domain), whole ? 1 : 0);
  const first = Math.ceil(domain[0] / size - 1e-9);
  const length = Math.floor(domain[1] / size + 1e-9) - first + 1;
  const ticks = Array.from({ length }, (_, index) => (first + index) * size + 0);
  const label = (tick) => (size >= 1000 && tick / size < 100 ? compact(tick) : number(tick));
  const mark = (tick) => h("span", { style: { "--at": along(tick, domain) } }, label(tick));
  return h(`div.axis.${kind}`, { "aria-hidden": "true" }, ticks.map(mark));
}

function tickSize([low, high]) {
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  return [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough * 0.999);
}
