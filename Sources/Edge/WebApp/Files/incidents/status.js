// How an incident stands, in words and badges.

import { now } from "../data/api.js";
import { badge } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { time } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/**
 * In the order of their need for somebody.
 * @type {Record<Incident["state"], {label: string, tone: "bad" | "warn" | "info" | "good"}>}
 */
export const STATES = {
  open: { label: "Open", tone: "bad" },
  acknowledged: { label: "Acknowledged", tone: "warn" },
  snoozed: { label: "Snoozed", tone: "info" },
  resolved: { label: "Resolved", tone: "good" },
};

/** @type {Record<Action["name"], string>} */
export const ACTIONS_DONE = {
  ack: "Acknowledged",
  unack: "Taken back",
  snooze: "Snoozed",
  assign: "Assigned",
  note: "Noted",
  resolve: "Resolved",
};

/** @param {Incident} incident */
function isSilenced({ state, silencedUntil }) {
  return state !== "resolved" && Date.parse(silencedUntil ?? "") > now();
}

/** @param {Incident} incident */
export function incidentBadges(incident) {
  const { state, flapping, unanswered, unreachable } = incident;
  return [
    badge(STATES[state].label, STATES[state].tone),
    isSilenced(incident) && badge("Silenced"),
    state !== "resolved" && flapping && badge("Flapping"),
    state === "open" && unanswered && badge("Unanswered", "bad"),
    state === "open" && unreachable && badge("Reaches nobody", "bad"),
  ];
}

/** @param {import("../ui/icons.js").IconName} symbol @param {import("../ui/dom.js").Children[]} content */
function line(symbol, ...content) {
  return h("p", { class: "taken" }, icon(symbol), h("span", {}, ...content));
}

/** @param {Action["name"]} name */
function waitingLine(name) {
  return line("time", `${ACTIONS_DONE[name]} here. The team has yet to hear of it.`);
}

/**
 * Says who acknowledged, or without a name that no node has heard of it yet.
 * @param {string} [name]
 * @param {string} [at]
 */
export function takenLine(name, at) {
  if (!name) return waitingLine("ack");
  return line("done", "Taken by ", h("strong", {}, name), at && [" · ", time(at, "brief")]);
}

/**
 * Says how the incident was answered.
 * @param {ShownIncident} incident
 */
export function answerLine({ state, waiting, acknowledgedBy, acknowledgedAt, snoozedUntil }) {
  const unsent = waiting.at(-1);
  if (unsent) return waitingLine(unsent.name);
  if (state === "snoozed" && snoozedUntil) return line("snooze", "Snoozed until ", time(snoozedUntil, "moment"));
  return state !== "open" && acknowledgedBy && takenLine(acknowledgedBy.name, acknowledgedAt);
}

/**
 * Says when the incident pages next, or why it does not.
 * @param {Incident} incident
 * @returns {import("../ui/dom.js").Child[] | undefined}
 */
export function outlook(incident) {
  const { state, nextPageAt, silencedUntil = "" } = incident;
  if (isSilenced(incident)) return ["Silenced until ", time(silencedUntil, "moment")];
  if (state === "resolved" || !nextPageAt) return undefined;
  return [state === "open" ? "Next page at " : "Pages again at ", time(nextPageAt, "moment")];
}
