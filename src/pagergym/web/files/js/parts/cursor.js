// A replay's place, which the panels follow: `{ step, budget }`, with the budget spent before it.

import { h } from "../dom.js";
import { along } from "../format.js";

/** Move every panel in `element` to a place in the replay. */
export function followPlace(element, place) {
  for (const follower of element.querySelectorAll("[data-follows]")) {
    follower.dispatchEvent(new CustomEvent("follow", { detail: place[follower.dataset.follows] }));
  }
}

/** Have `element` hear of the replay's place, if `follows` names a measure of it. */
export function following(element, follows, onMove) {
  if (!follows) return element;
  element.dataset.follows = follows;
  element.addEventListener("follow", ({ detail }) => onMove(detail));
  return element;
}

/** The upright line that marks the replay's place on an axis. */
export function cursor(follows, domain) {
  const line = h("i.step-cursor", { hidden: true });
  return following(line, follows, (x) => {
    line.hidden = false;
    line.style.setProperty("--at", along(x, domain));
  });
}
