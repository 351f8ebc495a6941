import { button, iconButton, segments } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { counted, nameOf } from "../ui/format.js";
import { emptyState, pageHead } from "../ui/layout.js";
import { toast } from "../ui/toasts.js";
import { EntryList, search, searchBox } from "./entry-list.js";
import { pagesOnCall } from "./paging.js";
import { openSender } from "./sender.js";
import { silenceNotice } from "./silences.js";

/** @param {import("../model/account.js").Account} account */
export function missingTopic(account) {
  return account.position.isRebuilding ? h("p", { class: "nothing" }, "Loading…") : emptyState(
    "inbox",
    "No such topic",
    h("p", {}, "It was deleted, is not shared with you, or has yet to be synced."),
  );
}

/** @param {import("../model/account.js").Account} account @param {Topic} topic */
function tools(account, topic) {
  const { subscribed } = topic;
  return [
    account.inbox.summary(topic).unreadCount > 0 && iconButton("checkAll", "Mark all read", () => {
      return account.markTopicRead(topic);
    }),
    iconButton(subscribed ? "bell" : "bellOff", subscribed ? "Turn pushes off" : "Turn pushes on", async () => {
      await account.setPushes(topic, !subscribed);
      const exception = subscribed && pagesOnCall(topic) ? " Its escalation still pages you." : "";
      toast(`Pushes for ${nameOf(topic)} are ${subscribed ? "off" : "on"}.${exception}`);
    }),
    iconButton("sliders", "Topic settings", `#/topics/${topic.id}/settings`),
  ].map((tool, index) => tool && h("span", { "data-key": index }, tool));
}

/** @param {import("../main.js").Context} context @param {string} topicId */
export function feedPage(context, topicId) {
  const { account, signal } = context;
  const list = new EntryList(context, { base: `#/topics/${topicId}` });
  const [head, filters] = [h("div"), h("div")];
  const box = searchBox("Search", () => choose(filter));
  let filter = "all";

  /** @param {string} chosen */
  function choose(chosen) {
    filter = chosen;
    list.scrollToTop();
    draw();
  }

  /** @param {Topic} topic @param {number} count */
  function end(topic, count) {
    if (box.control.value.trim()) return h("p", { role: "status" }, counted(count, "match", "matches"));
    if (count > 0) return h("p", {}, account.isTrimmed ? "Older messages are on the server alone." : "That is all.");
    if (filter !== "all") return emptyState("done", filter === "active" ? "No active incidents" : "Nothing unread");
    return emptyState(
      "inbox",
      "No messages yet",
      h("p", {}, "They appear here the moment they are sent."),
      topic.role !== "reader" && button("Connect a sender", () => openSender(account, topic), "primary"),
    );
  }

  function draw() {
    const topic = account.inbox.topic(topicId);
    render(head, pageHead(topic ? nameOf(topic) : "Topic", topic && tools(account, topic), "#/"));
    if (!topic) return list.show([], missingTopic(account));
    const all = account.inbox.entries(topic);
    const active = new Set(account.inbox.summary(topic).active.map(({ id }) => id));
    const activeLabel = active.size > 0 ? `Active ${active.size}` : "Active";
    render(filters, segments("Show", [["all", "All"], ["active", activeLabel], ["unread", "Unread"]], filter, choose));
    /** @param {Entry} entry */
    const isChosen = (entry) => filter === "active" ? active.has(entry.incidentId ?? "") : list.isNew(entry);
    const chosen = filter === "all" ? all : all.filter(isChosen);
    const found = search(chosen, box.control.value);
    list.show(found, end(topic, found.length));
  }

  account.watch(signal, draw);
  const toolbar = h("div", { class: "toolbar" }, box.element, filters);
  return h("div", { class: "page" }, head, toolbar, list.element, silenceNotice(context, topicId));
}
