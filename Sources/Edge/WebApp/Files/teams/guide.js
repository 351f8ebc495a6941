// Leads a team's manager from nothing to a test page. Each step is ticked by what the server has.

import { openSchedule } from "../on-call/schedule-form.js";
import { openTestPage } from "../on-call/test-page.js";
import { button } from "../ui/controls.js";
import { h, spoken } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { section } from "../ui/layout.js";
import { openMember } from "./members.js";
import { openTeamTopic, topicsOf } from "./topics.js";

/** @typedef {import("./page.js").TeamState} TeamState */
/** @typedef {{title: string, about: string, isDone: boolean, action?: {label: string, work: () => unknown}}} Step */

/** @param {import("../main.js").Context} context @param {TeamState} state @returns {Step} */
function deviceStep({ account, pushes }, { members, onCall, onChange }) {
  const unreachable = members.filter(({ reachable }) => !reachable);
  const missed = unreachable.filter(({ userId }) => onCall.some(({ user }) => user?.id === userId));
  const others = missed.filter(({ userId }) => userId !== account.user.id).map(({ name }) => name);
  const lacksDevice = unreachable.some(({ userId }) => userId === account.user.id);
  async function work() {
    if (pushes.state === "off") await pushes.turnOn();
    // Settings says why this browser gets no pushes, and offers other kinds of device.
    if (pushes.state !== "on") location.hash = "#/settings";
    await onChange();
  }
  return {
    title: "Have a device ring",
    about: others.length > 0
      ? `On call now, and yet to turn notifications on: ${others.join(", ")}.`
      : "Each member turns notifications on, on their own phone.",
    isDone: missed.length === 0 && unreachable.length < members.length,
    action: lacksDevice && pushes.state !== "unknown" ? { label: "Turn on", work } : undefined,
  };
}

/** @param {import("../main.js").Context} context @param {TeamState} state @returns {Step[]} */
function steps(context, state) {
  const { account } = context;
  const { team, members, schedules } = state;
  const paging = topicsOf(account, team).filter(({ escalation }) => escalation);
  return [
    {
      title: "Add your colleagues",
      about: "They get all of the team's topics.",
      isDone: members.length > 1 || schedules.length > 0,
      action: { label: "Add", work: () => openMember(state) },
    },
    {
      title: "Make a rotation",
      about: "It says whose turn it is.",
      isDone: schedules.length > 0,
      action: { label: "Make", work: () => openSchedule(state) },
    },
    {
      title: "Make a topic that pages it",
      about: "Your monitoring sends its alerts there.",
      isDone: paging.length > 0,
      action: schedules.length > 0 ? { label: "Make", work: () => openTeamTopic(account, team, schedules) } : undefined,
    },
    deviceStep(context, state),
    {
      title: "Send a test page",
      about: "It is a real incident, and rings whoever is on call.",
      isDone: paging.some((topic) => account.inbox.entries(topic).length > 0),
      action: paging.length > 0 ? { label: "Send", work: () => openTestPage(account, paging[0]) } : undefined,
    },
  ];
}

/**
 * Nothing once every step is done.
 * @param {import("../main.js").Context} context
 * @param {TeamState} state
 */
export function guide(context, state) {
  const all = steps(context, state);
  const next = all.find(({ isDone }) => !isDone);
  if (!next || state.team.role !== "manager") return undefined;
  const items = all.map((step, index) => {
    const { title, about, isDone, action } = step;
    const kind = step === next ? "small primary" : "small";
    return h(
      "li",
      { class: isDone ? "row done" : "row", "data-key": title },
      h("span", { class: "step-number" }, isDone ? [icon("check"), spoken("Done")] : `${index + 1}`),
      h(
        "div",
        { class: "row-text" },
        h("div", { class: "row-title" }, title),
        !isDone && h("p", { class: "hint" }, about),
      ),
      !isDone && action && button(action.label, action.work, kind, { "aria-label": `${action.label}: ${title}` }),
    );
  });
  const element = section("Put this team on call", {}, h("ol", { class: "guide" }, items));
  element.dataset.key = "guide";
  return element;
}
