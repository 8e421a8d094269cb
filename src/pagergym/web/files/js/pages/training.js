import { every, get } from "../api.js";
import { h, redrawn } from "../dom.js";
import { plural, runName, words } from "../format.js";
import { lineChart } from "../parts/chart.js";
import { pageHead } from "../parts/layout.js";
import { callout, empty, problem } from "../parts/notices.js";
import { remember } from "../router.js";

const REFRESH_MS = 4000;
const FIRST = ["reward", "reward_by_family", "loss", "kl"];
const SMOOTH_PAST_UPDATES = 50; // a moving average lags too far behind a shorter curve

export async function trainingPage(params, { signal }) {
  const { folder, trainings } = await get("trainings");
  const title = "Training";
  if (!trainings.length) {
    const advice = `Curves appear here once a folder under ${folder} holds a metrics.jsonl.`;
    const nothing = empty("No training runs here yet", advice, "pagergym train --help");
    return [pageHead({ title }), nothing];
  }
  const { smoothing: weight, ...named } = params;
  const wanted = Object.values(named);
  const chosen = new Set(wanted.length ? wanted : trainings.slice(0, 1));
  const offered = [...new Set([...trainings, ...wanted])]; // one that is gone says so when loaded
  const charts = h("div.page");
  const show = redrawn(charts, chartGrid);
  const smoothing = h("input", {
    type: "range",
    max: 0.95,
    step: 0.05,
    value: 0,
    on: { input: draw, change: bookmark },
  });
  let loaded = [];

  function draw() {
    show({ runs: loaded.filter(({ name }) => chosen.has(name)), weight: smoothing.valueAsNumber });
  }

  function bookmark() {
    const runs = Object.fromEntries([...chosen].map((each, n) => [`run${n + 1}`, each]));
    remember("training", { ...runs, smoothing: smoothing.value });
  }

  async function load() {
    const one = async (name) => {
      const curves = await get("training", { run: name }).catch(({ message }) => ({ message }));
      return { curves: {}, groups: {}, ...curves, name, colour: trainings.indexOf(name) };
    };
    loaded = await Promise.all([...chosen].map(one));
    draw();
  }

  function chip(name) {
    const change = () => {
      if (!chosen.delete(name)) chosen.add(name);
      bookmark();
      load();
    };
    const box = h("input", { type: "checkbox", checked: chosen.has(name), on: { change } });
    return h("label", box, runName(name));
  }

  await load();
  if (loaded.some(({ updates }) => updates > SMOOTH_PAST_UPDATES)) smoothing.value = 0.6;
  if (weight) smoothing.value = weight;
  draw();
  every(REFRESH_MS, signal, load);
  return [
    pageHead({
      title,
      facts: ["Choose several runs to lay their curves over each other"],
      actions: h("label.check", "Smoothing", smoothing),
    }),
    h("div.chips", { role: "group", "aria-label": "Training runs" }, offered.map(chip)),
    charts,
  ];
}

function chartGrid({ runs, weight }) {
  if (!runs.length) return empty("No run is chosen", "Choose one above.");
  const line = (name, raw, more) => ({ name, raw, points: smoothed(raw, weight), ...more });
  const charts = new Map();
  for (const { name, colour, curves, groups } of runs) {
    for (const [metric, raw] of Object.entries(curves)) {
      if (!charts.has(metric)) charts.set(metric, { metric, lines: [] });
      charts.get(metric).lines.push(line(runName(name), raw, { colour }));
    }
    for (const [metric, members] of Object.entries(groups)) {
      const lines = Object.entries(members).map(([member, raw]) => line(member, raw));
      charts.set(`${metric} ${name}`, { metric, lines, of: runs.length > 1 && runName(name) });
    }
  }
  const rank = ({ metric }) => (FIRST.includes(metric) ? FIRST.indexOf(metric) : FIRST.length);
  const ranked = [...charts.values()].sort((a, b) => rank(a) - rank(b));
  const major = ranked.filter(({ metric }) => FIRST.includes(metric));
  const grid = (kind, some) => some.length > 0 && h(`div.${kind}`, some.map(chartCard));
  return [
    runs.map(warning),
    grid("pair.tall", major),
    grid("minor-charts", ranked.slice(major.length)),
  ];
}

function warning({ name, message, updates, unreadable }) {
  if (message) return problem({ message });
  if (unreadable) {
    const lines = plural(unreadable, "line");
    return callout("warn", `${runName(name)}: left out ${lines} with no JSON object and step.`);
  }
  return !updates && callout("plain", `${runName(name)} has yet to write its first update.`);
}

function chartCard({ metric, lines, of }) {
  const title = words(metric).replace(/\b(kl|cpu)\b|^./g, (found) => found.toUpperCase());
  const heading = h("h2", title, of && h("span.muted", ` ${of}`));
  return h("section.card.panel", h("header", heading), lineChart(lines, { title }));
}

/** An exponential moving average, corrected so that it does not start from zero. */
function smoothed(points, weight) {
  let sum = 0;
  return points.map(([x, y], index) => {
    sum = sum * weight + y * (1 - weight);
    return [x, sum / (1 - weight ** (index + 1))];
  });
}
