export const NOTHING = "–";

const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function orNothing(format) {
  return (value) => (Number.isFinite(value) ? format(value).replace(/^-/, "−") : NOTHING);
}

function plus(format) {
  return (value) => (value > 0 ? "+" : "") + format(value);
}

export const decimal = orNothing((value) => value.toFixed(2).replace(/^-(0\.00)$/, "$1"));
export const percent = orNothing((value) => `${Math.round(value * 100)}%`);
export const count = orNothing((value) => value.toLocaleString("en"));
export const compact = orNothing((value) => short.format(value));
export const signed = plus(decimal);
export const signedPercent = plus(percent);

export const number = orNothing((value) => {
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return value.toLocaleString("en");
  const extreme = Math.abs(value) < 1e-4 || Math.abs(value) >= 1e9;
  return extreme ? value.toExponential(1) : figures.format(value);
});

export function plural(amount, noun) {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function duration(seconds) {
  if (seconds < 0.05) return "<0.1 s";
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export function date(secondsSince1970) {
  return moment.format(secondsSince1970 * 1000);
}

/** `hidden_share` reads "hidden share". */
export function words(name) {
  return name.replaceAll("_", " ");
}

/** The folder that the console was opened on may be a run itself, and is then named ".". */
export function runName(name) {
  return name === "." ? "This folder" : name;
}

/** Where `value` lies between `low` and `high`, as a CSS percentage. */
export function along(value, [low, high]) {
  return `${Math.min(1, Math.max(0, (value - low) / (high - low || 1))) * 100}%`;
}
