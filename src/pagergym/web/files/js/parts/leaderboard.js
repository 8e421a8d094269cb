import { h } from "../dom.js";
import { compact, count, decimal, number, percent } from "../format.js";
import { dollars } from "./costs.js";
import { estimate, intervalBar } from "./interval.js";
import { table } from "./layout.js";

export function tokensOf(score) {
  return score.prompt_tokens + score.completion_tokens;
}

/** A row for each agent. A column that no agent has a figure for is left out. */
export function leaderboard(scores) {
  const figure = (title, pick, format) =>
    scores.some((score) => pick(score)) && { title, kind: "number", cell: (s) => format(pick(s)) };
  const apart = scores.some((score) => score.reserved && score.unreserved);
  const k = Math.max(1, ...scores.flatMap((score) => Object.keys(score.pass_k).map(Number)));
  const columns = [
    { title: "Agent", kind: "name", cell: (score) => h("b", score.name) },
    { title: "Reward", kind: "number", cell: (score) => estimate(score.reward) },
    { title: "", kind: "plot", cell: (score) => intervalBar(score.reward) },
    { title: "Solved", kind: "number", cell: (score) => estimate(score.solve_rate, percent) },
    apart && figure("Unreserved", (score) => score.unreserved?.reward, estimate),
    figure("Reserved", (score) => score.reserved?.reward, estimate),
    k > 1 && figure(`pass^${k}`, (score) => score.pass_k[k], percent),
    { title: "Violations", kind: "number", cell: violations },
    figure(
      "Steps / solve",
      (score) => score.steps_per_solve,
      (steps) => number(round(steps)),
    ),
    figure("Tokens", tokensOf, compact),
    figure("Tokens / solve", (score) => score.tokens_per_solve, compact),
    figure("Cost / episode", (score) => score.cost_per_episode, dollars),
    figure("Cost / solve", (score) => score.cost_per_solve, dollars),
    figure("Brier", (score) => score.brier, decimal),
    figure("Episodes", (score) => score.episodes, count),
    figure("Unscored", (score) => score.unscored, count),
  ];
  return table(columns.filter(Boolean), scores);
}

function violations({ violation_rate: rate }) {
  const text = rate > 0 && rate < 0.01 ? "<1%" : percent(rate);
  return rate > 0 ? h("b.bad", text) : text;
}

function round(steps) {
  return steps && Math.round(steps * 10) / 10;
}
