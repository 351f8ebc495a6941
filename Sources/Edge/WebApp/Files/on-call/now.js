// Who is on call now, in all of the user's teams.

import { now } from "../data/api.js";
import { badge } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { byName, time } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { emptyState, linkRow, page, pageHead, remote, rows, section } from "../ui/layout.js";
import { feedsSection } from "./feeds.js";

/** @param {import("../data/api.js").Api} api @returns {Promise<OnCall[]>} Also the schedules that have nobody. */
export function listOnCall(api) {
  return api.list("on-call", { query: { gaps: "true" } });
}

/** @param {OnCall} onCall */
export function handOffText({ user, until, next }) {
  if (!until) return [user ? "For over a year" : "No shift is planned"];
  const isSoon = Date.parse(until) - now() < 86_400_000;
  return [
    "Until ",
    time(until, "weekday"),
    ...isSoon ? [" (", time(until, "relative"), ")"] : [],
    next && `, then ${next.name}`,
  ];
}

/** @param {OnCall} onCall @param {string} ownId */
export function personOnCall({ user }, ownId) {
  return user ? [h("strong", {}, user.name), user.id === ownId && badge("You", "info")] : [badge("Nobody", "bad")];
}

/** @param {OnCall} onCall @param {string} ownId */
export function onCallRow(onCall, ownId) {
  const { teamId, schedule } = onCall;
  return linkRow(
    `#/teams/${teamId}/schedules/${encodeURIComponent(schedule)}`,
    [h("span", { class: "schedule-name" }, schedule), ...personOnCall(onCall, ownId)],
    handOffText(onCall),
  );
}

function noTeam() {
  return emptyState(
    "calendar",
    "You are in no team yet",
    h("p", {}, "A team shares its topics, and takes turns being paged. Ask one of its managers to add you."),
    h("p", {}, "A new team is made by whoever runs Tocsin."),
    h("a", { class: "button", href: "#/operator/teams" }, "Make a team as the operator"),
  );
}

/** @param {import("../main.js").Context} context */
export function onCallPage(context) {
  const { account: { api, user }, signal } = context;
  const feeds = h("div", { hidden: true }, feedsSection(context));

  /** @param {Team} team @param {OnCall[]} all */
  function teamSection({ id, name, role }, all) {
    const items = all.filter(({ teamId }) => teamId === id).map((item) => onCallRow(item, user.id));
    const isNew = items.length === 0 && role === "manager";
    const label = isNew ? "Set up" : "Team";
    const tools = h(
      "a",
      {
        class: isNew ? "button small primary" : "button small",
        href: `#/teams/${id}`,
        "aria-label": `${label} ${name}`,
      },
      icon("team"),
      label,
    );
    return section(name, { tools }, rows(items, "Nobody is on call, since the team has no schedule yet."));
  }

  const view = remote(signal, () => Promise.all([api.list("teams"), listOnCall(api)]), ([teams, all]) => {
    feeds.hidden = teams.length === 0;
    return teams.length === 0 ? noTeam() : byName(teams).map((team) => teamSection(team, all));
  });
  return page(pageHead("On call"), view.element, feeds);
}
