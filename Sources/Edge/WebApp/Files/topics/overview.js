// What needs somebody, over all topics, and the search over all of them.

import { root } from "../data/api.js";
import { button } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { emptyState, pageHead } from "../ui/layout.js";
import { EntryList, search, searchBox } from "./entry-list.js";
import { openSender } from "./sender.js";

/**
 * For an account without topics.
 * @param {import("../model/account.js").Account} account
 */
export function welcome(account) {
  return emptyState(
    "bell",
    "Send your first alert",
    h("p", {}, "Anything that can run curl can page you. It takes a topic, a token and one line:"),
    h("div", { class: "snippet" }, h("pre", {}, `curl -u :TOKEN -d "disk full" \\\n  ${root}alerts`)),
    button("Make the topic and a token", async () => {
      const topic = await account.createTopic("alerts");
      // Going to another page closes sheets.
      const arrival = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
      location.hash = `#/topics/${topic.id}`;
      await arrival;
      await openSender(account, topic, "First sender");
    }, "primary"),
  );
}

/** @param {Entry} left @param {Entry} right */
function latestFirst(left, right) {
  return left.latest.createdAt < right.latest.createdAt ? 1 : -1;
}

/** @param {import("../main.js").Context} context */
export function overviewPage(context) {
  const { account, signal } = context;
  const list = new EntryList(context, { base: location.hash.split("?")[0] || "#/", namesTopics: true });
  const box = searchBox("Search all topics", () => {
    list.scrollToTop();
    draw();
  });
  const [head, toolbar] = [h("div"), h("div", { class: "toolbar" }, box.element)];

  function draw() {
    const { inbox, position } = account;
    toolbar.hidden = inbox.topics.length === 0;
    render(head, pageHead(toolbar.hidden && !position.isRebuilding ? "Welcome" : "Incidents", false, "#/"));
    const query = box.control.value.trim();
    if (query) {
      const found = inbox.topics.flatMap((topic) => search(inbox.entries(topic), query)).sort(latestFirst);
      return list.show(found, h("p", { role: "status" }, counted(found.length, "match", "matches")));
    }
    const open = inbox.total.open.sort(latestFirst);
    if (open.length > 0) return list.show(open, false);
    if (position.isRebuilding) return list.show([], h("p", {}, "Loading…"));
    const calm = emptyState(
      "done",
      "No open incidents",
      h("p", {}, "Whatever fires in any of your topics shows here."),
    );
    list.show([], inbox.topics.length > 0 ? calm : welcome(account));
  }

  account.watch(signal, draw);
  return h("div", { class: "page" }, head, toolbar, list.element);
}
