import { fill, h } from "../dom.js";
import { field, options, select } from "./controls.js";

/**
 * Fields that choose a task, starting from the id `initial`. With `surprise`, the family may be
 * left to chance. `onChange` hears of each new choice.
 */
export function taskPicker(environments, { initial = "", surprise = false, onChange = () => {} }) {
  const [envName, familyName, tierName, splitName, indexText] = initial.split("/");
  let env = environments.find(({ name }) => name === envName) ?? environments[0];
  const family = select("family", [], "", () => offerTiers(tier.value));
  const tier = select("tier", [], "", onChange);
  const split = select("split", ["train", "public"], splitName, onChange);
  const index = h("input", {
    name: "index",
    type: "number",
    min: 0,
    required: true,
    value: Number(indexText) || 0,
    on: { change: onChange },
  });
  const about = h("p.hint");
  const chosenFamily = () => env.families.find(({ name }) => name === family.value);

  function offerFamilies(wantedFamily, wantedTier) {
    const names = env.families.map(({ name }) => name);
    fill(family, options(surprise ? [["", "Surprise me"], ...names] : names, wantedFamily));
    offerTiers(wantedTier);
  }

  function offerTiers(wanted) {
    const offered = env.tiers.filter((name) =>
      (chosenFamily() ? [chosenFamily()] : env.families).some(({ tiers }) => tiers.includes(name)),
    );
    fill(tier, options(offered, offered.includes(wanted) ? wanted : "easy"));
    fill(about, chosenFamily()?.summary ?? "You learn which family it was once you are graded.");
    queueMicrotask(onChange);
  }

  function card(each) {
    const change = () => {
      env = each;
      offerFamilies("", tier.value);
    };
    const radio = h("input", { type: "radio", name: "env", checked: each === env, on: { change } });
    return h("label.card.choice", radio, h("b", each.name), h("span.hint", each.summary));
  }

  function task() {
    const able = env.families.filter(({ tiers }) => tiers.includes(tier.value));
    const name = family.value || able[Math.floor(Math.random() * able.length)].name;
    return [env.name, name, tier.value, split.value, index.value || 0].join("/");
  }

  offerFamilies(familyName, tierName);
  const element = [
    h("div.choices", { role: "radiogroup", "aria-label": "Environment" }, environments.map(card)),
    h(
      "div.fields.task-fields",
      field("Family", family),
      field("Tier", tier),
      field("Split", split),
      field("Index", index),
    ),
    about,
  ];
  return { element, task, isSurprise: () => !family.value };
}
