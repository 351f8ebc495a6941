import { h, spoken } from "../ui/dom.js";
import { about, counted, nameOf, PRIORITIES, time } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { acknowledgeButton } from "./actions.js";
import { answerLine, incidentBadges, outlook } from "./status.js";

const TITLE_LIMIT = 200;

/** @param {import("../ui/icons.js").IconName} symbol @param {import("../ui/dom.js").Children[]} content */
function fact(symbol, ...content) {
  return h("span", {}, icon(symbol), h("span", {}, ...content));
}

/** @param {ShownIncident} incident @param {Topic | undefined} topic */
function facts(incident, topic) {
  const { state, count, assignee, openedAt, resolvedAt } = incident;
  const seconds = (Date.parse(resolvedAt ?? "") - Date.parse(openedAt)) / 1000;
  const next = state !== "snoozed" && outlook(incident);
  return h(
    "p",
    { class: "hint facts-line" },
    topic && fact("inbox", h("bdi", {}, nameOf(topic))),
    count > 1 && fact("note", counted(count, "message")),
    assignee && fact("user", spoken("Assigned to "), assignee.name),
    next && fact("time", next),
    seconds >= 0 && fact("time", `Lasted ${about(seconds)}`),
  );
}

/**
 * An incident by what the feed says of it, which is there even when its messages have expired.
 * @param {import("../model/account.js").Account} account
 * @param {ShownIncident} incident
 * @param {{href?: string, checkbox?: HTMLElement}} options A card with a checkbox has no other control.
 */
export function incidentCard(account, incident, { href, checkbox }) {
  const { id, state, priority, openedAt } = incident;
  const topic = account.inbox.topic(incident.topicId);
  const title = incident.title.slice(0, TITLE_LIMIT) || "(no text)";
  return h(
    "article",
    { class: `entry incident ${state} priority-${priority}`, tabindex: -1, "data-key": id },
    h(
      "div",
      { class: "meta" },
      incidentBadges(incident),
      priority !== 3 && h("span", { class: "priority" }, PRIORITIES[priority], spoken(" priority")),
      h("span", { class: "details" }, spoken("Opened "), time(openedAt, "brief"), href && !checkbox && icon("forward")),
    ),
    h("h2", { dir: "auto" }, checkbox ? h("label", {}, checkbox, title) : href ? h("a", { href }, title) : title),
    facts(incident, topic),
    answerLine(incident),
    !checkbox && acknowledgeButton(account, incident),
  );
}
