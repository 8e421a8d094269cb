import { h } from "../dom.js";
import { NOTHING, along, decimal } from "../format.js";

export const REWARDS = [-0.25, 1];

/** "0.62", with "0.51 to 0.73" beside it. */
export function estimate(value, format = decimal) {
  if (!value) return NOTHING;
  const range = value.low !== null && `${format(value.low)} to ${format(value.high)}`;
  return h("span.estimate", h("b", format(value.mean)), range && h("small", range));
}

/** The mean as a dot and its interval as a bar, on a track with a mark at zero. */
export function intervalBar(value, domain = REWARDS, tone = "") {
  if (!value) return h("span.interval");
  const style = {
    "--zero": along(0, domain),
    "--mean": along(value.mean, domain),
    "--low": along(value.low ?? value.mean, domain),
    "--high": along(value.high ?? value.mean, domain),
  };
  const marks = [h("i.zero"), h("i.range"), h("i.mean")];
  return h("span.interval", { style, "data-tone": tone, "aria-hidden": "true" }, marks);
}
