import { get } from "../api.js";
import { h } from "../dom.js";
import { count, decimal, plural, runName, signed, signedPercent } from "../format.js";
import { button, field, select } from "../parts/controls.js";
import { estimate, intervalBar } from "../parts/interval.js";
import { breakable, pageHead, section, table, tiles } from "../parts/layout.js";
import { callout, empty, problem } from "../parts/notices.js";
import { go, href } from "../router.js";
import { baselinesCommand } from "./runs.js";
import { sideBySide } from "./sidebyside.js";

const OTHER = { first: "second", second: "first" };

export async function comparePage(params) {
  const listing = await get("runs");
  const runs = listing.runs.filter((run) => run.episodes > 0);
  const sides = chooseSides(runs, params);
  const title = "Compare";
  if (!sides) {
    const advice = "It takes two agents that have played the same tasks, in one run or in two.";
    const command = baselinesCommand(listing.folder);
    return [pageHead({ title }), empty("Nothing to compare yet", advice, command)];
  }
  const { task } = params;
  const head = task
    ? pageHead({ trail: [["Compare", href("compare", sides)]], title: task })
    : pageHead({ title, facts: ["The second agent less the first, paired by task"] });
  const message = whatIsMissing(runs, sides);
  if (message) return [head, sidePickers(runs, sides, task), incomparable({ message })];
  const body = task ? sideBySide(sides, params) : differences(sides);
  return [head, sidePickers(runs, sides, task), await body.catch(incomparable)];
}

function whatIsMissing(runs, sides) {
  for (const side of ["first", "second"]) {
    const [run, agent] = [sides[side], sides[`${side}_agent`]];
    const agents = agentsOf(runs, run);
    if (!agents.length) return `There is no run named ${run} that has episodes.`;
    if (!agents.includes(agent)) return `${runName(run)} has no agent named ${agent}.`;
  }
}

function agentsOf(runs, name) {
  return runs.find((run) => run.name === name)?.agents.map((agent) => agent.name) ?? [];
}

function incomparable({ message }) {
  return problem({ message: `${message} Choose another run or agent above.` });
}

/** What the address names, there or not. Otherwise a likely pair: two agents of a run, or two like runs. */
function chooseSides(runs, params) {
  const first = params.first ?? (runs.find((run) => run.agents.length > 1) ?? runs[0])?.name;
  const own = agentsOf(runs, first);
  const envs = runs.find(({ name }) => name === first)?.envs ?? [];
  const others = runs.filter(({ name }) => name !== first);
  const alike = others.find((run) => run.envs.some((env) => envs.includes(env))) ?? others[0];
  const second = params.second ?? (own.length > 1 ? first : alike?.name);
  if (!first || !second) return null;
  const isRival = (other) => (name) => second !== first || name !== other;
  const firstAgent = params.first_agent ?? own.findLast(isRival(params.second_agent)) ?? own[0];
  const rivals = agentsOf(runs, second).filter(isRival(firstAgent));
  const likely = rivals.includes(firstAgent) ? firstAgent : (rivals[0] ?? firstAgent);
  return { first, first_agent: firstAgent, second, second_agent: params.second_agent ?? likely };
}

function sidePickers(runs, sides, task) {
  const change = (changes) => go("compare", { ...sides, ...changes, task });
  const choose = (key, names, label, onChange) => {
    const choices = names.map((name) => [name, label(name)]);
    if (!names.includes(sides[key])) choices.unshift([sides[key], `${sides[key] ?? ""} (missing)`]);
    return select(key, choices, sides[key], onChange);
  };
  const picker = (side, title) => {
    const agent = `${side}_agent`;
    const chooseRun = (run) => {
      const kept = agentsOf(runs, run).includes(sides[agent]) && run !== sides[OTHER[side]];
      change({ [side]: run, [agent]: kept ? sides[agent] : null });
    };
    const chooseAgent = (name) => {
      const other = `${OTHER[side]}_agent`;
      const taken = sides.first === sides.second && name === sides[other];
      change({ [agent]: name, [other]: taken ? null : sides[other] });
    };
    const names = runs.map(({ name }) => name);
    return h(
      "div.fields",
      field(`${title} run`, choose(side, names, runName, chooseRun)),
      field(`${title} agent`, choose(agent, agentsOf(runs, sides[side]), String, chooseAgent)),
    );
  };
  const swap = button("Swap", () =>
    change({
      first: sides.second,
      first_agent: sides.second_agent,
      second: sides.first,
      second_agent: sides.first_agent,
    }),
  );
  swap.name = "swap";
  return h("div.card.sides", picker("first", "First"), swap, picker("second", "Second"));
}

async function differences(sides) {
  const result = await get("compare", sides);
  const unchanged = result.tasks - result.better - result.worse;
  const interval = (value, format) =>
    value.low === null
      ? "one task has no interval"
      : `${format(value.low)} to ${format(value.high)}`;
  const shown =
    result.pairs.length < result.tasks ? `The ${result.pairs.length} largest` : "The largest";
  return [
    verdict(result, sides),
    tiles([
      ["Reward", signed(result.reward.mean), interval(result.reward, signed)],
      ["Solved", signedPercent(result.solve_rate.mean), interval(result.solve_rate, signedPercent)],
      ["Better", count(result.better), `of ${plural(result.tasks, "task")}`],
      ["Worse", count(result.worse), `${count(unchanged)} the same`],
      ["Unpaired", count(result.unpaired), "scored on one side only"],
    ]),
    section({ title: "By family", hint: "Differences with 95% intervals." }, familyTable(result)),
    section(
      { title: "By task", hint: `${shown} differences first. Choose a task to read both sides.` },
      taskTable(result.pairs, sides),
    ),
  ];
}

function toneOf({ low, high }) {
  if (low > 0) return "good";
  return high < 0 ? "bad" : "plain";
}

function verdict({ reward, first, second }, sides) {
  const where = (run) => (sides.first === sides.second ? "" : ` in ${runName(run)}`);
  const [before, after] = [first + where(sides.first), second + where(sides.second)];
  const tone = toneOf(reward);
  const text = {
    good: [h("b", after), " scores higher than ", h("b", before), ": the interval is above zero."],
    bad: [h("b", after), " scores lower than ", h("b", before), ": the interval is below zero."],
    plain: ["These tasks do not tell ", h("b", after), " and ", h("b", before), " apart."],
  };
  return callout(tone === "bad" ? "warn" : tone, text[tone]);
}

function familyTable(result) {
  const rows = [
    ...Object.entries(result.by_family).sort(([, a], [, b]) => b.reward.mean - a.reward.mean),
    ...(result.reserved ? [[h("b", "Reserved families"), result.reserved]] : []),
    [h("b", "All"), result],
  ].map(([name, part]) => ({ ...part, name }));
  const ends = rows.flatMap(({ reward }) => [reward.mean, reward.low, reward.high]);
  const reach = Math.max(0.1, ...ends.map(Math.abs));
  const bar = ({ reward }) => intervalBar(reward, [-reach, reach], toneOf(reward));
  return table(
    [
      { title: "Family", kind: "name", cell: (row) => row.name },
      { title: "Reward", kind: "number", cell: (row) => estimate(row.reward, signed) },
      { title: "", kind: "plot", cell: bar },
      { title: "Solved", kind: "number", cell: (row) => estimate(row.solve_rate, signedPercent) },
      { title: "Tasks", kind: "number", cell: (row) => count(row.tasks) },
      { title: "Better", kind: "number", cell: (row) => count(row.better) },
      { title: "Worse", kind: "number", cell: (row) => count(row.worse) },
    ],
    rows,
  );
}

function taskTable(pairs, sides) {
  const link = ([task]) => h("a", { href: href("compare", { ...sides, task }) }, breakable(task));
  const gain = ([, before, after]) => {
    const tone = toneOf({ low: after - before, high: after - before });
    return h(`b.${tone}`, signed(after - before));
  };
  return table(
    [
      { title: "Task", kind: "task", cell: link },
      { title: "First", kind: "number", cell: ([, before]) => decimal(before) },
      { title: "Second", kind: "number", cell: ([, , after]) => decimal(after) },
      { title: "Difference", kind: "number", cell: gain },
    ],
    pairs,
  );
}
