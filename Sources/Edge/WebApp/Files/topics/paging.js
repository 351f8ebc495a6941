// The forms for a topic's paging and escalation.

import { path } from "../data/api.js";
import { button, iconButton } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName } from "../ui/format.js";
import { durationInput, fieldRow, prioritySelect } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

const STEP_LIMIT = 10;

/** @typedef {import("../data/api.js").Api} Api */

/** @param {Api} api @param {Topic} topic @param {object} changes */
export async function changeTopic(api, topic, changes) {
  await api.send("PATCH", path`topics/${topic.id}`, changes);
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

/** @param {EscalationStep} step @param {Member[]} members */
function stepEditor({ afterSeconds, users }, members) {
  const after = durationInput("After", afterSeconds, { required: true });
  const boxes = members.map(({ userId }) =>
    h("input", { type: "checkbox", value: userId, checked: users.includes(userId) })
  );
  /** @type {HTMLElement} */
  const element = h(
    "li",
    { class: "step" },
    after.element,
    h(
      "fieldset",
      {},
      h("legend", {}, "Page"),
      members.map(({ name }, index) => h("label", { class: "choice" }, boxes[index], name)),
    ),
    iconButton("close", "Remove this step", () => element.remove()),
  );
  const read = () => ({
    afterSeconds: after.seconds ?? 0,
    users: boxes.flatMap((box) => box.checked ? box.value : []),
  });
  return { element, read };
}

/** @param {import("../model/account.js").Account} account @param {Topic} topic */
export async function openEscalation({ api, user }, topic) {
  const members = byName(await api.list(path`topics/${topic.id}/members`));
  const from = prioritySelect("From priority", topic.escalation?.priority ?? 4);
  const editors = (topic.escalation?.steps ?? [{ afterSeconds: 0, users: [user.id] }]).map((step) =>
    stepEditor(step, members)
  );
  const list = h("ol", { class: "steps" }, editors.map(({ element }) => element));
  const steps = () => editors.filter(({ element }) => element.isConnected).map(({ read }) => read());
  const add = button([icon("plus"), "Add a step"], () => {
    if (steps().length >= STEP_LIMIT) throw new Error(`An escalation has at most ${STEP_LIMIT} steps.`);
    const editor = stepEditor({ afterSeconds: (steps().at(-1)?.afterSeconds ?? -600) + 600, users: [] }, members);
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
    ],
    "Save",
    () => changeTopic(api, topic, { escalation: { priority: from.number, steps: steps() } }),
    topic.escalation && { label: "Turn off", work: () => changeTopic(api, topic, { escalation: null }) },
  );
}
