// The secret addresses at which calendar apps read shifts.

import { path } from "../data/api.js";
import { button, iconButton, snippet } from "../ui/controls.js";
import { confirm, openSheet } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { remote, row, rows, section } from "../ui/layout.js";

/** @param {CalendarFeed} feed */
function feedName({ team, schedule }) {
  return schedule ? `${schedule} of ${team}` : "Your shifts";
}

/** @param {CalendarFeed} feed */
function showFeed(feed) {
  const about =
    "Subscribe to this address in your calendar app. Whoever has it can read these shifts, and nothing else.";
  const delay = "Some apps fetch it only once a day, so rely on Tocsin's notices for changes.";
  openSheet(feedName(feed), [h("p", {}, about), snippet(feed.url, "the address"), h("p", { class: "hint" }, delay)]);
}

/**
 * Makes a feed unless it exists, and shows its address.
 * @param {import("../data/api.js").Api} api
 * @param {{team?: string, schedule?: string}} subject It is empty for the user's own shifts.
 */
export async function openFeed(api, subject) {
  showFeed(await api.send("POST", "calendars", subject));
}

/** @param {import("../main.js").Context} context */
export function feedsSection({ account: { api }, signal }) {
  /** @param {CalendarFeed} feed */
  function feedRow(feed) {
    const name = feedName(feed);
    const revoke = () => api.send("DELETE", path`calendars/${feed.id}`).then(list.reload);
    const consequence = "Calendars that are subscribed to it get no more changes.";
    return row(feed.id, name, feed.schedule ? "Everybody's shifts" : "In all of your teams", [
      button("Address", () => showFeed(feed), "small", { "aria-label": `Address of ${name}` }),
      iconButton("close", `Revoke ${name}`, () => confirm("Revoke this address?", consequence, "Revoke", revoke)),
    ]);
  }
  /** @type {Remote} */
  const list = remote(signal, () => api.list("calendars"), (feeds) => rows(feeds.map(feedRow), "None yet."));
  const tools = button([icon("plus"), "Your shifts"], () => openFeed(api, {}).then(list.reload), "small");
  return section("Calendar feeds", { about: "See shifts in your own calendar app.", tools }, list.element);
}
