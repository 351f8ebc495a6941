// The forms for a topic's paging and escalation.

import { path } from "../data/api.js";
import { button, iconButton } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, counted } from "../ui/format.js";
import { checkbox, durationInput, fieldRow, prioritySelect, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

const STEP_LIMIT = 10;

/** @typedef {import("../data/api.js").Api} Api */

/** @param {Api} api @param {Topic} topic @param {object} changes */
export async function changeTopic(api, topic, changes) {
  await api.send("PATCH", path`topics/${topic.id}`, changes);
}

/**
 * Whether its escalation pages members who have not subscribed.
 * @param {Topic} topic
 */
export function pagesOnCall({ team, escalation }) {
  return Boolean(team && escalation);
}

/** @param {EscalationStep} step @param {Member[]} members */
export function stepTargets({ users = [], schedules = [] }, members) {
  const names = users.map((id) => members.find(({ userId }) => userId === id)?.name ?? "…");
  return [...names, ...schedules.map((name) => `whoever is on call for ${name}`)].join(", ");
}

/** @param {Api} api @param {Topic} topic */
export function openPaging(api, topic) {
  const { priority, repeatSeconds = 300, repeatForSeconds = 10_800, ackTimeoutSeconds } = topic.paging ?? {};
  const from = prioritySelect("From priority", priority ?? (topic.defaultPaging ? 5 : 4));
  const every = durationInput("Repeat every", repeatSeconds, { required: true });
  const limit = durationInput("For at most", repeatForSeconds);
  const lapse = durationInput("An acknowledgement lapses after", ackTimeoutSeconds, {
    placeholder: "Never",
    hint: "An incident that is still not resolved by then pages again.",
  });
  openForm(
    "Paging",
    [
      h("p", {}, "A message is pushed again and again, until somebody acknowledges it."),
      from.element,
      fieldRow(every, limit),
      lapse.element,
    ],
    "Save",
    () => {
      const paging = {
        priority: from.number,
        repeatSeconds: every.seconds,
        repeatForSeconds: limit.seconds,
        ackTimeoutSeconds: lapse.seconds,
      };
      return changeTopic(api, topic, { paging });
    },
    topic.paging || topic.defaultPaging
      ? { label: "Turn off", work: () => changeTopic(api, topic, { paging: null }) }
      : undefined,
  );
}

/**
 * The schedules that a step can name. A manager from outside the team sees only those that are named already.
 * @param {Api} api
 * @param {Topic} topic
 * @returns {Promise<string[]>}
 */
async function scheduleNames(api, { team, owner, escalation }) {
  if (!team) return [];
  return await api.list(path`teams/${owner}/schedules`).then((all) => byName(all).map(({ name }) => name), (error) => {
    if (error.status !== 404) throw error;
    return [...new Set(escalation?.steps.flatMap(({ schedules = [] }) => schedules))];
  });
}

/** @param {Topic} topic */
function startOverFields({ escalation }) {
  const { afterSeconds, times = 2 } = escalation?.startOver ?? {};
  const after = durationInput("Then start over after", afterSeconds, { placeholder: "Never" });
  const count = select(
    "How often",
    [1, 2, 3, 4, 5, 6, 7, 8, 9].map((value) => [`${value}`, counted(value, "time")]),
    `${times}`,
  );
  const read = () => after.text ? { afterSeconds: after.seconds, times: count.number } : undefined;
  return { element: fieldRow(after, count), read };
}

/** @param {EscalationStep} step @param {Member[]} members @param {string[]} names Of the team's schedules. */
function stepEditor({ afterSeconds, users = [], schedules = [] }, members, names) {
  const after = durationInput("After", afterSeconds, { required: true });
  const people = members.map(({ userId, name }) => checkbox(name, users.includes(userId)));
  const named = schedules.map((name) => name.toLowerCase());
  const rotations = names.map((name) => checkbox(`On call for ${name}`, named.includes(name.toLowerCase())));
  /** @type {HTMLElement} */
  const element = h(
    "li",
    { class: "step" },
    after.element,
    h(
      "fieldset",
      {},
      h("legend", {}, "Page"),
      [...rotations, ...people].map((choice) => choice.element),
    ),
    iconButton("close", "Remove this step", () => element.remove()),
  );
  const read = () => ({
    afterSeconds: after.seconds ?? 0,
    users: members.filter((_, index) => people[index].control.checked).map(({ userId }) => userId),
    schedules: names.filter((_, index) => rotations[index].control.checked),
  });
  return { element, read };
}

/** @param {import("../model/account.js").Account} account @param {Topic} topic */
export async function openEscalation({ api, user }, topic) {
  const members = byName(await api.list(path`topics/${topic.id}/members`));
  const names = await scheduleNames(api, topic);
  const from = prioritySelect("From priority", topic.escalation?.priority ?? 4);
  const first = names.length > 0 ? { afterSeconds: 0, schedules: [names[0]] } : { afterSeconds: 0, users: [user.id] };
  const editors = (topic.escalation?.steps ?? [first]).map((step) => stepEditor(step, members, names));
  const startOver = startOverFields(topic);
  const list = h("ol", { class: "steps" }, editors.map(({ element }) => element));
  const steps = () => editors.filter(({ element }) => element.isConnected).map(({ read }) => read());
  const add = button([icon("plus"), "Add a step"], () => {
    if (steps().length >= STEP_LIMIT) throw new Error(`An escalation has at most ${STEP_LIMIT} steps.`);
    const editor = stepEditor({ afterSeconds: (steps().at(-1)?.afterSeconds ?? -600) + 600 }, members, names);
    editors.push(editor);
    list.append(editor.element);
  }, "small");
  openForm(
    "Escalation",
    [
      h("p", {}, "Each step's people are paged when its time has passed and nobody has acknowledged."),
      from.element,
      list,
      add,
      startOver.element,
    ],
    "Save",
    () =>
      changeTopic(api, topic, { escalation: { priority: from.number, steps: steps(), startOver: startOver.read() } }),
    topic.escalation && { label: "Turn off", work: () => changeTopic(api, topic, { escalation: null }) },
  );
}
