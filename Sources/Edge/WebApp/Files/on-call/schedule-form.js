// The form that makes or edits a schedule. What is left alone is put back as it was written, so a file stays in step.

import { now, path } from "../data/api.js";
import { timeZoneSelect } from "../account/settings.js";
import { button, iconButton } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { addDays, byName, localTime, weekOf } from "../ui/format.js";
import { fieldRow, input, timeInput } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

const LAYER_LIMIT = 10;
const WINDOW_LIMIT = 14;

/** @typedef {import("../ui/forms.js").Field} Field */

/** The last Monday at 09:00, so that a new rotation has somebody on call at once. */
function lastHandOff() {
  const monday = new Date(weekOf(now())).setHours(9);
  return localTime(monday <= now() ? monday : addDays(monday, -7));
}

/**
 * @template Value
 * @param {Field} field
 * @param {Value} original
 * @returns {Value | string}
 */
function editedOr(field, original) {
  return field.text === field.control.getAttribute("value") ? original : field.text;
}

/** @param {string} label @param {string} text Such as `9:00` or `24:00`, which the browser's field does not take. */
function clockInput(label, text = "00:00") {
  const [hour, minute] = text.split(":").map(Number);
  const value = [hour % 24, minute].map((part) => `${part}`.padStart(2, "0")).join(":");
  return input(label, { type: "time", required: true, value });
}

/** @param {ScheduleWindow} hours */
function windowEditor(hours) {
  const days = input("Only on", { value: hours.days?.join(", ") ?? "", placeholder: "Every day" });
  const from = clockInput("From", hours.from);
  const to = clockInput("Until", hours.to);
  /** @type {HTMLElement} */
  const element = h(
    "li",
    { class: "hours" },
    days.element,
    fieldRow(from, to),
    iconButton("close", "Remove these hours", () => element.remove()),
  );
  const read = () => ({
    days: days.text ? days.text.split(",").map((day) => day.trim()).filter(Boolean) : undefined,
    from: editedOr(from, hours.from),
    to: editedOr(to, hours.to),
  });
  return { element, read };
}

/**
 * A list of editors, to which more can be added, and each of which removes itself.
 * @template Value
 * @param {Value[]} values
 * @param {(value: Value) => {element: HTMLElement, read: () => Value}} editorOf
 * @param {{label: string, limit: number, fresh: () => Value}} addition
 */
function editorList(values, editorOf, { label, limit, fresh }) {
  const editors = values.map(editorOf);
  const list = h("ol", { class: "steps" }, editors.map(({ element }) => element));
  const add = button([icon("plus"), label], () => {
    if (list.childElementCount >= limit) throw new Error(`There can be at most ${limit}.`);
    const editor = editorOf(fresh());
    editors.push(editor);
    list.append(editor.element);
  }, "small");
  const read = () => editors.filter(({ element }) => element.isConnected).map((editor) => editor.read());
  return { elements: [list, add], read };
}

/** @param {string[]} initial @param {Member[]} members @param {Record<string, Person>} people */
function turnsEditor(initial, members, people) {
  const users = [...initial];
  const list = h("ol", { class: "turns", tabindex: -1 });
  const nameFor = (/** @type {string} */ user) => Object.hasOwn(people, user) ? people[user].name : user;
  /** @param {number} index @param {number} count @param {string[]} replacement */
  function splice(index, count, ...replacement) {
    users.splice(index, count, ...replacement);
    draw();
  }
  function draw() {
    const items = users.map((user, index) => {
      const name = nameFor(user);
      return h(
        "li",
        {},
        h("span", {}, name, !members.some((member) => member.name === name) && " (has left)"),
        index > 0 && iconButton("up", `Move ${name} up`, () => splice(index - 1, 2, user, users[index - 1])),
        iconButton("close", `Take ${name} out`, () => splice(index, 1)),
      );
    });
    render(list, items);
  }
  const options = members.map(({ name }) => h("option", { value: name }, name));
  const adder = h("select", { "aria-label": "Add a turn" }, h("option", { value: "" }, "Add a turn for…"), options);
  adder.onchange = () => {
    if (adder.value) splice(users.length, 0, adder.value);
    adder.value = "";
  };
  draw();
  return { element: h("fieldset", {}, h("legend", {}, "Turns, in order"), list, adder), read: () => users };
}

/** @param {Field} field @returns {string} A length in one unit. */
function turnLength(field) {
  const seconds = field.seconds ?? 0;
  if (seconds % 86_400 === 0) return `${seconds / 86_400}d`;
  return seconds % 3600 === 0 ? `${seconds / 3600}h` : `${seconds}s`;
}

/** @param {Layer} layer @param {Member[]} members @param {Record<string, Person>} people */
function layerEditor(layer, members, people) {
  const turns = turnsEditor(layer.users, members, people);
  const value = `${layer.start.trim()}T00:00`.slice(0, 16);
  const start = input("First hand-off", { type: "datetime-local", required: true, value });
  const every = input("Each turn lasts", { required: true, value: layer.every, placeholder: "12h, 1d or 7d" });
  const fresh = () => ({ days: ["mon-fri"], from: "09:00", to: "17:00" });
  const windows = editorList(layer.only ?? [], windowEditor, {
    label: "Only at some hours",
    limit: WINDOW_LIMIT,
    fresh,
  });
  /** @type {HTMLElement} */
  const element = h(
    "li",
    { class: "layer" },
    h("div", { class: "layer-head" }, iconButton("close", "Remove this layer", () => element.remove())),
    turns.element,
    h("div", { class: "hand-offs" }, start.element, every.element),
    windows.elements,
  );
  function read() {
    const only = windows.read();
    if (turns.read().length === 0) throw new Error("Each layer needs somebody to take its turns.");
    return {
      users: turns.read(),
      start: editedOr(start, layer.start),
      every: every.text === layer.every ? layer.every : turnLength(every),
      only: only.length > 0 ? only : undefined,
    };
  }
  return { element, read };
}

/** @param {import("../teams/members.js").TeamView} view @param {Schedule} schedule */
export function openScheduleDeletion({ api, team }, { name }) {
  confirm(`Delete ${name}?`, "Nobody is on call for it from now on.", "Delete", async () => {
    await api.send("DELETE", path`teams/${team.id}/schedules/${name}`);
    location.hash = `#/teams/${team.id}`;
  });
}

/**
 * @param {import("../teams/members.js").TeamView} view
 * @param {Schedule} [schedule] Without one, a weekly rotation of all members is offered.
 */
export function openSchedule({ api, team, members, onChange }, schedule) {
  const sorted = byName(members);
  const name = input("Name", { required: true, value: schedule?.name ?? "primary" });
  const zone = timeZoneSelect("Time zone", schedule?.timeZone);
  const fresh = () => ({ users: [], start: lastHandOff(), every: "7d" });
  const layers = editorList(
    schedule?.layers ?? [{ ...fresh(), users: sorted.map((member) => member.name) }],
    (layer) => layerEditor(layer, sorted, schedule?.people ?? {}),
    { label: "Add a layer", limit: LAYER_LIMIT, fresh },
  );
  const since = Date.parse(schedule?.since ?? "");
  const from = timeInput("The change counts from", since > now() ? since : undefined, {
    hint: "By this device's clock. If it is empty, the change counts at once.",
  });
  name.show(!schedule);
  from.show(Boolean(schedule));
  const about = h("p", { class: "hint" }, "A later layer wins wherever it has somebody, such as in office hours.");
  const content = [fieldRow(name, zone), ...layers.elements, about, from.element];
  openForm(schedule?.name ?? "New schedule", content, "Save", async () => {
    const route = path`teams/${team.id}/schedules/${name.text}`;
    if (!schedule && await api.has(route)) throw new Error("The team has a schedule of this name already.");
    const query = from.time === undefined ? "" : `?from=${new Date(from.time).toISOString()}`;
    await api.send("PUT", route + query, { timeZone: zone.text, layers: layers.read() });
    await onChange();
  });
}
