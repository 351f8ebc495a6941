import { checksPage } from "../monitoring/checks.js";
import { metricsPage } from "../monitoring/metrics.js";
import { settingsPage } from "../account/settings.js";
import { feedPage } from "../topics/feed.js";
import { overviewPage } from "../topics/overview.js";
import { topicSettingsPage } from "../topics/settings.js";

/** @typedef {(context: import("../main.js").Context) => HTMLElement} View */

/**
 * Where the address points. It is in the fragment, so that the app needs nothing of the server to open anywhere.
 * @returns {{segments: string[], messageId: string | null}}
 */
export function currentPlace() {
  const [route, query] = location.hash.slice(1).split("?");
  return { segments: route.split("/").filter(Boolean), messageId: new URLSearchParams(query).get("message") };
}

/** @param {string[]} segments @returns {{tab: string, view: View}} */
export function userRoute([first, id, last]) {
  /** @type {Map<string, View>} */
  const tabs = new Map([["checks", checksPage], ["metrics", metricsPage], ["settings", settingsPage]]);
  const view = tabs.get(first);
  if (view) return { tab: first, view };
  if (first !== "topics" || !id) return { tab: "", view: overviewPage };
  return { tab: "", view: (context) => (last === "settings" ? topicSettingsPage : feedPage)(context, id) };
}
