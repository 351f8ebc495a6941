import { incidentsPage } from "../incidents/page.js";
import { checksPage } from "../monitoring/checks.js";
import { metricsPage } from "../monitoring/metrics.js";
import { onCallPage } from "../on-call/now.js";
import { schedulePage } from "../on-call/schedule.js";
import { auditPage } from "../review/audit.js";
import { reportPage } from "../review/report.js";
import { teamPage } from "../teams/page.js";
import { settingsPage } from "../account/settings.js";
import { feedPage } from "../topics/feed.js";
import { searchPage } from "../topics/search.js";
import { topicSettingsPage } from "../topics/settings.js";

/** @typedef {(context: import("../main.js").Context) => HTMLElement} View */

/** @typedef {{kind: "message" | "incident", id: string}} Subject What a sheet over the page is about. */

/**
 * Where the address points. It is in the fragment, so that the app needs nothing of the server to open anywhere.
 * @returns {{segments: string[], subject?: Subject}}
 */
export function currentPlace() {
  const [route, query] = location.hash.slice(1).split("?");
  const segments = route.split("/").filter(Boolean);
  for (const kind of /** @type {const} */ (["incident", "message"])) {
    const id = new URLSearchParams(query).get(kind);
    if (id) return { segments, subject: { kind, id } };
  }
  return { segments };
}

/**
 * An address that was typed by hand may have a bare percent sign.
 * @param {string} segment
 */
function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** @param {string[]} segments @returns {{tab: string, view: View}} */
export function userRoute([first, id, last, name]) {
  /** @type {Map<string, View>} */
  const tabs = new Map([["on-call", onCallPage], ["checks", checksPage], ["metrics", metricsPage], [
    "settings",
    settingsPage,
  ]]);
  const view = tabs.get(first);
  if (view) return { tab: first, view };
  if (first === "reports") return { tab: "reports", view: (context) => reportPage(context, id) };
  if (first === "audit") return { tab: "reports", view: (context) => auditPage(context, id) };
  if (first === "teams" && id) {
    return {
      tab: "on-call",
      view: (context) => name ? schedulePage(context, id, decoded(name)) : teamPage(context, id),
    };
  }
  if (first === "search") return { tab: "", view: searchPage };
  if (first !== "topics" || !id) return { tab: "", view: incidentsPage };
  return { tab: "", view: (context) => (last === "settings" ? topicSettingsPage : feedPage)(context, id) };
}
