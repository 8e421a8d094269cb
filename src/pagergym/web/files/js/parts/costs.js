import { h } from "../dom.js";
import { NOTHING, decimal } from "../format.js";
import { axis, extent, rounded } from "./axis.js";
import { paint, trace } from "./chart.js";
import { section } from "./layout.js";

export function dollars(cost) {
  return Number.isFinite(cost) ? `$${cost.toFixed(cost < 1 ? 4 : 2)}` : NOTHING;
}

/** A dot for each agent that has a cost, on a line that spans its reward's interval. */
export function costSection(scores) {
  const priced = scores.filter((score) => score.reward && score.cost_per_episode !== null);
  if (!priced.length) return false;
  const spread = ({ reward }) => [reward.low ?? reward.mean, reward.high ?? reward.mean];
  const domain = {
    x: rounded(extent([0, ...priced.map((score) => score.cost_per_episode * 1.05)])),
    y: rounded(extent([0, 1, ...priced.flatMap(spread)])),
  };
  const marks = priced.map((score, colour) => {
    const at = (reward) => [score.cost_per_episode, reward];
    const style = paint({ colour });
    return [
      h("path.raw", { d: trace(spread(score).map(at), domain), style }),
      h("path.dot", { d: trace([at(score.reward.mean)], domain), style }),
    ];
  });
  const key = (score, colour) =>
    h(
      "span.key",
      { style: paint({ colour }) },
      score.name,
      h("b", `${decimal(score.reward.mean)} for ${dollars(score.cost_per_episode)}`),
    );
  const title = "Reward against cost";
  const chart = h(
    "div.chart.tall",
    h(
      "div.plot-area",
      { role: "img", "aria-label": `${title}. The legend gives the values.` },
      axis("y", domain.y),
      h("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" }, marks),
    ),
    axis("x", domain.x),
    h("div.legend", priced.map(key), h("span.muted", "US dollars per episode")),
  );
  const hint = "Mean reward with its 95% interval. Up and to the left is better.";
  return section({ title, hint }, h("div.card.panel", chart));
}
