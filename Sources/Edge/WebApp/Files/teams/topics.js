// A team's topics, and the two ways in which it gets one.

import { openTestPage } from "../on-call/test-page.js";
import { changeTopic, stepTargets } from "../topics/paging.js";
import { button, iconButton } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, nameOf } from "../ui/format.js";
import { input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { row, rows, section } from "../ui/layout.js";

/** @typedef {import("../model/account.js").Account} Account */

/** @param {Account} account @param {Team} team */
export function topicsOf({ inbox }, team) {
  return byName(inbox.topics.filter(({ owner }) => owner === team.id));
}

/** @param {import("../data/api.js").Api} api @returns {Promise<Team[]>} */
export async function managedTeams(api) {
  return byName(await api.list("teams")).filter(({ role }) => role === "manager");
}

/** @param {Account} account @param {Team} team @param {Schedule[]} schedules */
export function openTeamTopic(account, team, schedules) {
  const name = input("Name", { required: true, placeholder: "alerts" });
  const choices = schedules.map((schedule) => [schedule.name, `Whoever is on call for ${schedule.name}`]);
  const paged = select("It pages", [...choices, ["", "Every member"]]);
  const about = h("p", { class: "hint" }, "The topic's settings add further steps, for when nobody answers.");
  openForm(`New topic for ${team.name}`, [name.element, paged.element, about], "Create", async () => {
    if (topicsOf(account, team).some((topic) => topic.name.toLowerCase() === name.text.toLowerCase())) {
      throw new Error("The team has a topic of this name already.");
    }
    const escalation = paged.text ? { steps: [{ afterSeconds: 0, schedules: [paged.text] }] } : undefined;
    await account.createTopic(name.text, { team: team.id, escalation });
  });
}

/** @param {Account} account @param {Topic} topic */
export async function openGift({ api }, topic) {
  const teams = await managedTeams(api);
  if (teams.length === 0) throw new Error("A topic can be given only to a team that you manage, and you manage none.");
  const team = select("Team", teams.map(({ id, name }) => [id, name]));
  const consequence = "Its history, its checks and the tokens that are limited to it go on working, also after you " +
    "have left. Every member can read all of it. This cannot be undone.";
  openForm(
    `Give ${nameOf(topic)} to a team`,
    [team.element, h("p", {}, consequence)],
    "Give",
    () => changeTopic(api, topic, { team: team.text }),
  );
}

/** @param {Account} account @param {import("./page.js").TeamState} state */
export function teamTopicsSection(account, { team, members, schedules }) {
  const items = topicsOf(account, team).map((topic) => {
    const steps = topic.escalation?.steps.map((step) => stepTargets(step, members));
    return row(
      topic.id,
      h("a", { href: `#/topics/${topic.id}` }, topic.name),
      steps ? `Pages ${steps.join("; then ")}` : "No escalation",
      [
        steps && topic.role !== "reader" &&
        button("Test", () => openTestPage(account, topic), "small", { "aria-label": `Test ${topic.name}` }),
        iconButton("sliders", `Settings of ${topic.name}`, `#/topics/${topic.id}/settings`),
      ],
    );
  });
  const isManager = team.role === "manager";
  const tools = isManager &&
    button([icon("plus"), "New topic"], () => openTeamTopic(account, team, schedules), "small");
  const whenEmpty = isManager ? "None yet. A topic of your own can be given to the team in its settings." : "None yet.";
  return section("Topics", { tools }, rows(items, whenEmpty));
}
