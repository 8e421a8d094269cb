import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { checkbox, field, form, singleClicks } from "../parts/controls.js";
import { pageHead } from "../parts/layout.js";
import { callout } from "../parts/notices.js";
import { taskPicker } from "../parts/taskpicker.js";
import { remember } from "../router.js";
import { currentSeat, isOver, takeSeat } from "../seat.js";
import { playing } from "./playing.js";

/** Opening this page never starts an episode, since a link from anywhere could lead to it. */
export async function playPage({ task }, { signal }) {
  const [environments, seat] = await Promise.all([get("environments"), currentSeat()]);
  const over = seat && task && (await isOver(seat));
  const stage = singleClicks(h("div.page"));

  function sit(taken) {
    remember("play");
    fill(stage, playing(taken, { signal, onLeave: (again) => leave(taken, again) }));
  }

  function leave({ id }, again) {
    post(`plays/${id}/leave`).catch(() => {}); // the server drops an idle one anyway
    takeSeat(null);
    fill(stage, setup(environments, again, sit));
    stage.querySelector("input:checked").focus();
    return stage;
  }

  if (!seat) return fill(stage, setup(environments, task, sit));
  if (over) return leave(seat, task);
  sit(seat);
  if (task && task !== seat.task) {
    stage.prepend(callout("plain", "This tab has an episode. Leave it, or open another tab."));
  }
  return stage;
}

function setup(environments, initial, sit) {
  const picker = taskPicker(environments, { initial, surprise: true });
  const roles = h("input", { name: "roles", placeholder: "The task's own", autocapitalize: "off" });
  let shaped = false;

  async function start() {
    const task = picker.task();
    const { id } = await post("plays", {
      task,
      roles: roles.value.trim() || null,
      reward_mode: shaped ? "shaped" : "outcome",
    });
    const seat = { id, task, blind: picker.isSurprise() };
    takeSeat(seat);
    sit(seat);
  }

  const more = h(
    "details",
    h("summary", "More options"),
    h(
      "div.stack",
      field("Roles", roles, "Where a task has several, name those to play, with commas between."),
      checkbox("Pay reward on the way (train split only)", shaped, (on) => (shaped = on)),
    ),
  );
  const submit = h("button.primary", { type: "submit" }, "Page me");
  return [
    pageHead({ title: "Play", facts: ["The same briefing, tools and grader that a model gets"] }),
    form("card.setup", start, picker.element, more, submit),
  ];
}
