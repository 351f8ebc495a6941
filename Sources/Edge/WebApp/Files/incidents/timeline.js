// What happened in an incident, who did it, and what comes next.

import { button } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { time } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { linkified } from "../ui/links.js";
import { reasonOf } from "../ui/toasts.js";
import { ACTIONS_DONE, outlook } from "./status.js";

/** @typedef {import("../ui/dom.js").Children} Children */
/** @typedef {{label: string, symbol: import("../ui/icons.js").IconName, tone?: string}} Look */

const FIRST_COUNT = 10;
const MORE_COUNT = 100;
/** A page or a note may leave the incident in the feed as it is. */
const POLL_MS = 5000;

/** @type {Map<string, Look>} */
const EVENTS = new Map([
  ["raised", { label: "Opened", symbol: "alert", tone: "bad" }],
  ["updated", { label: "Updated", symbol: "pulse" }],
  ["resolved", { label: "Resolved", symbol: "done", tone: "good" }],
  ["acknowledged", { label: "Acknowledged", symbol: "check", tone: "warn" }],
  ["unacknowledged", { label: "Taken back", symbol: "undo" }],
  ["snoozed", { label: "Snoozed", symbol: "snooze", tone: "info" }],
  ["assigned", { label: "Assigned", symbol: "user" }],
  ["noted", { label: "Note", symbol: "note" }],
  ["paged", { label: "Paged", symbol: "bell" }],
  ["skipped", { label: "Step skipped", symbol: "forward", tone: "warn" }],
  ["silenced", { label: "Silenced", symbol: "bellOff" }],
  ["resumed", { label: "Paging resumed", symbol: "bell" }],
  ["unreachable", { label: "Reached nobody", symbol: "alert", tone: "bad" }],
  ["expired", { label: "Unanswered", symbol: "time", tone: "bad" }],
]);

/** @param {Omit<Look, "label">} look @param {Children} title @param {Children} when @param {Children} [text] */
function item({ symbol, tone = "" }, title, when, text) {
  return h(
    "li",
    { class: tone },
    h("span", { class: "mark" }, icon(symbol)),
    h("p", {}, title),
    h("span", { class: "hint" }, when),
    text && h("p", { class: "text", dir: "auto" }, text),
  );
}

/**
 * The server writes the end of a snooze or a silence in UTC, and it is shown in the device's time.
 * @param {string} event
 * @param {string} text
 */
function textOf(event, text) {
  const end = ["acknowledged", "snoozed", "silenced"].includes(event) && text.match(/^Until (\S+Z)\.$/)?.[1];
  return end ? ["Until ", time(end, "moment"), "."] : linkified(text);
}

/** @param {TimelineEntry} entry */
function pastItem({ at, event, by, text }) {
  const look = EVENTS.get(event) ?? { label: event, symbol: "time" };
  const title = [h("strong", {}, look.label), by && ` by ${by.name}`];
  const element = item(look, title, time(at, "moment"), text && textOf(event, text));
  element.classList.toggle("note", event === "noted");
  return element;
}

/** @param {Action} action */
function waitingItem(action) {
  const title = [h("strong", {}, ACTIONS_DONE[action.name]), action.name === "assign" && ` to ${action.user.name}`];
  const text = action.name === "note" && action.text;
  return item({ symbol: "time", tone: text ? "ahead note" : "ahead" }, title, "Not sent yet", text);
}

/** @param {Incident} incident @param {Person[]} next */
function nextItem(incident, next) {
  const when = outlook(incident);
  const names = incident.state === "resolved" ? "" : next.map(({ name }) => name).join(", ");
  const who = names && ["Next in line: ", h("strong", {}, names)];
  return Boolean(when || who) && item({ symbol: "bell", tone: "ahead" }, when ?? who, false, when && who);
}

/**
 * Shows the timeline that was fetched last, newest first, and keeps it fresh.
 * @param {import("../main.js").Context} context
 * @param {string} id The incident's.
 */
export function timeline({ account, signal }, id) {
  const element = h("section", { class: "stack close", "aria-label": "Timeline" });
  let count = FIRST_COUNT;
  let failure = "";
  let fetchedFor = "";
  let timer = 0;
  let request = new AbortController();

  async function fetchAgain() {
    stop();
    const own = request = new AbortController();
    try {
      if (!document.hidden) await account.fetchHistory(id, own.signal);
      failure = "";
    } catch (error) {
      if (!own.signal.aborted) failure = reasonOf(error);
    }
    if (own.signal.aborted) return;
    timer = setTimeout(fetchAgain, POLL_MS);
    draw();
  }

  function stop() {
    clearTimeout(timer);
    request.abort();
  }

  function showMore() {
    count += MORE_COUNT;
    draw();
  }

  function draw() {
    const incident = account.inbox.incident(id);
    if (!incident) return render(element);
    const history = account.inbox.history(id);
    const past = history?.timeline ?? [{ at: incident.openedAt, event: "raised" }];
    render(
      element,
      h("h3", {}, "Timeline"),
      h(
        "ol",
        { class: "timeline" },
        nextItem(incident, history?.next ?? []),
        incident.waiting.map(waitingItem).reverse(),
        past.slice(-count).map(pastItem).reverse(),
      ),
      past.length > count && button("Show earlier events", showMore, "small"),
      failure && h("p", { class: "hint", role: "status" }, `${failure} The timeline may be incomplete.`),
    );
  }

  signal.addEventListener("abort", stop);
  account.watch(signal, () => {
    draw();
    const current = JSON.stringify(account.inbox.incident(id) ?? null);
    if (current === fetchedFor) return;
    fetchedFor = current;
    fetchAgain();
  });
  return element;
}
