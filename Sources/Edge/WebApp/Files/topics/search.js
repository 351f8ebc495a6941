// The search over all topics.

import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { emptyState, pageHead } from "../ui/layout.js";
import { EntryList, search, searchBox } from "./entry-list.js";

/** @param {Entry} left @param {Entry} right */
function latestFirst(left, right) {
  return left.latest.createdAt < right.latest.createdAt ? 1 : -1;
}

/** @param {import("../main.js").Context} context */
export function searchPage(context) {
  const { account, signal } = context;
  const list = new EntryList(context, { base: "#/search", namesTopics: true });
  const box = searchBox("Search all topics", () => {
    list.scrollToTop();
    draw();
  });

  function draw() {
    const { inbox } = account;
    const query = box.control.value.trim();
    if (!query) {
      const about = h("p", {}, "Search looks at titles, texts and tags, and works offline.");
      return list.show([], emptyState("search", "Find a message", about));
    }
    const found = inbox.topics.flatMap((topic) => search(inbox.entries(topic), query)).sort(latestFirst);
    list.show(found, h("p", { role: "status" }, counted(found.length, "match", "matches")));
  }

  account.watch(signal, draw);
  // The box can take the focus only once it is in the page.
  queueMicrotask(() => box.control.focus());
  const toolbar = h("div", { class: "toolbar" }, box.element);
  return h("div", { class: "page" }, pageHead("Search", false, "#/"), toolbar, list.element);
}
