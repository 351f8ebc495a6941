// The buttons and forms that answer one incident, or many at once.

import { SNOOZE_SECONDS } from "../data/answers.js";
import { now, path } from "../data/api.js";
import { button } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, counted } from "../ui/format.js";
import { durationInput, input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

/** @typedef {import("../model/account.js").Account} Account */
/** @typedef {(action: Action) => Promise<void>} Send */

const SNOOZE_CHOICES = ["15m", "1h", "4h", "1d"];
/** A list of members that takes longer is done without, and the name is typed. */
const MEMBERS_PATIENCE_MS = 4000;

/** @param {string} verb @param {Incident[]} incidents */
function titleFor(verb, incidents) {
  return `${verb} ${incidents.length > 1 ? counted(incidents.length, "incident") : "this incident"}`;
}

/** @param {Incident[]} incidents @param {Send} send */
function openSnooze(incidents, send) {
  const length = durationInput("Or for", undefined, { required: true, placeholder: "2h 30m" });
  /** @param {string} text */
  function choose(text) {
    length.control.value = text;
    length.control.form?.requestSubmit();
  }
  // With the focus in the field, a phone's keyboard would cover the choices.
  const choices = SNOOZE_CHOICES.map((text, index) => button(text, () => choose(text), "", { autofocus: index === 0 }));
  const about = h("p", {}, "Nobody is paged until the time is up, or something gets worse.");
  const content = [about, h("div", { class: "choices" }, choices), length.element];
  openForm(titleFor("Snooze", incidents), content, "Snooze", () => {
    const seconds = length.seconds ?? 0;
    if (seconds < SNOOZE_SECONDS.least || seconds > SNOOZE_SECONDS.most) {
      throw new Error("A snooze lasts from 5s to 1d.");
    }
    return send({ name: "snooze", until: now() + 1000 * seconds });
  });
}

/**
 * Returns those who are members of all the incidents' topics, or nobody if the server cannot be asked.
 * @param {Account} account
 * @param {Incident[]} incidents
 * @returns {Promise<Member[]>}
 */
async function commonMembers({ api }, incidents) {
  const topicIds = [...new Set(incidents.map(({ topicId }) => topicId))];
  const options = { patience: MEMBERS_PATIENCE_MS };
  /** @type {Member[][]} */
  const lists = await Promise.all(topicIds.map((id) => api.list(path`topics/${id}/members`, options))).catch(
    () => [[]],
  );
  return lists[0].filter(({ userId }) => lists.every((list) => list.some((member) => member.userId === userId)));
}

/** @param {Account} account @param {Incident[]} incidents @param {Send} send */
async function openAssign(account, incidents, send) {
  const members = byName(await commonMembers(account, incidents));
  const other = members.find(({ userId }) => userId !== account.user.id);
  const person = members.length > 0
    ? select("To", members.map(({ userId, name }) => [userId, name]), other?.userId)
    : input("To", { required: true, hint: "The members cannot be listed now, so type a user name." });
  const about = h("p", {}, "The person you choose is paged until somebody answers.");
  openForm(titleFor("Assign", incidents), [about, person.element], "Assign", () => {
    const name = members.find(({ userId }) => userId === person.text)?.name ?? person.text;
    return send({ name: "assign", user: { id: person.text, name } });
  });
}

/** @param {Incident[]} incidents @param {Send} send */
function openNote(incidents, send) {
  const hint = "Everybody in the topic sees it in the timeline. It pages nobody.";
  const note = input("Note", {
    required: true,
    maxlength: 1000,
    autocapitalize: "sentences",
    spellcheck: "true",
    hint,
  });
  openForm(titleFor("Add a note to", incidents), note.element, "Add note", () => {
    if (!note.text) throw new Error("The note is empty.");
    return send({ name: "note", text: note.text });
  });
}

/** @param {Incident[]} incidents @param {Send} send */
function openResolve(incidents, send) {
  const consequence = "Paging ends for everybody, and this cannot be undone. A new firing opens a new incident.";
  confirm(`${titleFor("Resolve", incidents)}?`, consequence, "Resolve", () => send({ name: "resolve" }));
}

/**
 * @typedef {object} Offer
 * @property {string} label
 * @property {import("../ui/icons.js").IconName} symbol
 * @property {Incident["state"][]} states Those in which it makes sense.
 * @property {(account: Account, incidents: Incident[], send: Send) => unknown} begin
 */

/** @type {Incident["state"][]} */
const ACTIVE = ["open", "acknowledged", "snoozed"];

/** @type {Record<Action["name"], Offer>} */
const OFFERS = {
  ack: {
    label: "Acknowledge",
    symbol: "check",
    states: ["open", "snoozed"],
    begin: (_, __, send) => send({ name: "ack" }),
  },
  unack: {
    label: "Take back",
    symbol: "undo",
    states: ["acknowledged"],
    begin: (_, __, send) => send({ name: "unack" }),
  },
  snooze: { label: "Snooze", symbol: "snooze", states: ACTIVE, begin: (_, seen, send) => openSnooze(seen, send) },
  assign: { label: "Assign", symbol: "user", states: ACTIVE, begin: openAssign },
  note: {
    label: "Note",
    symbol: "note",
    states: [...ACTIVE, "resolved"],
    begin: (_, seen, send) => openNote(seen, send),
  },
  resolve: { label: "Resolve", symbol: "done", states: ACTIVE, begin: (_, seen, send) => openResolve(seen, send) },
};

/**
 * Returns a button that acts on those of the incidents for which the action makes sense, as they are shown now.
 * @param {Account} account
 * @param {Action["name"]} name
 * @param {Incident[]} incidents
 * @param {{kind?: string, onDone?: () => void}} options `kind` has the button's classes.
 * @returns {HTMLButtonElement} It is disabled if there are none.
 */
export function actionButton(account, name, incidents, { kind = "action", onDone } = {}) {
  const { label, symbol, states, begin } = OFFERS[name];
  const seen = incidents.filter(({ state }) => states.includes(state));
  /** @type {Send} */
  const send = (action) => account.answer(seen, action).then(onDone);
  const attributes = { "data-key": name, disabled: seen.length === 0 };
  return button([icon(symbol), label], () => begin(account, seen, send), kind, attributes);
}

/** @param {Account} account @param {Incident} incident */
export function acknowledgeButton(account, incident) {
  return incident.state === "open" && actionButton(account, "ack", [incident], { kind: "acknowledge" });
}

/**
 * Returns all that can be done about one incident, but for the button that an open one has on its card.
 * @param {Account} account
 * @param {Incident} incident
 */
export function actionBar(account, incident) {
  /** @type {Action["name"][]} */
  const names = ["unack", "snooze", "assign", "note", "resolve"];
  if (incident.state === "snoozed") names.unshift("ack");
  const buttons = names.map((name) => actionButton(account, name, [incident])).filter(({ disabled }) => !disabled);
  return h("div", { class: "actions", role: "group", "aria-label": "Actions", "data-key": "actions" }, buttons);
}
