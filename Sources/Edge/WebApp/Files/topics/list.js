import { STATES } from "../incidents/status.js";
import { currentPlace } from "../shell/routes.js";
import { managedTeams } from "../teams/topics.js";
import { badge, iconButton } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { h, render, spoken } from "../ui/dom.js";
import { counted, nameOf, number, time } from "../ui/format.js";
import { input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { pageHead } from "../ui/layout.js";
import { headline } from "./entry.js";
import { pagesOnCall } from "./paging.js";
import { welcome } from "./welcome.js";

/** @typedef {import("../model/account.js").Account} Account */

/** @param {Account} account */
function openNewTopic(account) {
  const name = input("Name", { required: true, placeholder: "databases" });
  const owner = select("Owner", [["", "You"]]);
  owner.show(false);
  // Without a connection, the form says so when it is sent.
  managedTeams(account.api).catch(() => []).then((teams) => {
    owner.control.append(...teams.map((team) => h("option", { value: team.id }, `The team ${team.name}`)));
    owner.show(teams.length > 0);
  });
  openForm("New topic", [name.element, owner.element], "Create", async () => {
    const topic = await account.createTopic(name.text, { team: owner.text || undefined });
    location.hash = `#/topics/${topic.id}`;
  });
}

/** @param {import("../model/inbox.js").Summary} summary */
function incidentCounts({ active }) {
  return Object.entries(STATES).map(([state, { tone }]) => {
    const count = active.filter((incident) => incident.state === state).length;
    return count > 0 && badge(`${number(count)} ${state}`, tone);
  });
}

/** @param {Account} account @param {Topic} topic @param {Message | undefined} latest */
function topicRow({ inbox, user }, topic, latest) {
  const [summary, name] = [inbox.summary(topic), nameOf(topic)];
  const hue = [...topic.name].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 360, 7);
  const isCurrent = currentPlace().segments[1] === topic.id;
  const link = h(
    "a",
    { class: "topic", href: `#/topics/${topic.id}`, "aria-current": isCurrent && "page" },
    h("span", { class: "avatar", "--hue": hue, "aria-hidden": "true" }, [...name][0]),
    h(
      "span",
      { class: "topic-name" },
      h("bdi", {}, name),
      topic.team ? badge(topic.team) : topic.owner !== user.id && [icon("user"), spoken("Shared with you")],
      !topic.subscribed && !pagesOnCall(topic) && [icon("bellOff"), spoken("Pushes off")],
    ),
    h("span", { class: "topic-time" }, latest && time(latest.createdAt, "brief")),
    h("span", { class: "topic-latest" }, h("bdi", {}, latest ? headline(latest) : "No messages yet")),
    summary.unreadCount > 0 && h("span", { class: "count" }, number(summary.unreadCount), spoken(" unread")),
    summary.active.length > 0 && h("span", { class: "topic-incidents" }, incidentCounts(summary)),
  );
  return h("li", { "data-key": topic.id }, link);
}

/** @param {Account} account */
function incidentsLink({ inbox }) {
  const { active, openCount } = inbox.total;
  const tone = openCount > 0 ? "bad" : active.length > 0 ? "warn" : "good";
  const isCurrent = !["topics", "search"].includes(currentPlace().segments[0]);
  return h(
    "a",
    { class: `attention ${tone}`, href: "#/incidents", "data-key": "incidents", "aria-current": isCurrent && "page" },
    icon(active.length > 0 ? "alert" : "done"),
    h(
      "span",
      {},
      h("strong", {}, active.length > 0 ? counted(active.length, "active incident") : "No active incidents"),
      active.length > 0 &&
        h("span", {}, openCount > 0 ? `${number(openCount)} not yet acknowledged` : "All are answered"),
    ),
    icon("forward"),
  );
}

/** @param {import("../main.js").Context} context */
export function topicList({ account, pushes, signal }) {
  const body = h("div", { class: "scroller" });
  account.watch(signal, () => {
    const { inbox, position } = account;
    const topics = inbox.topics.map((topic) => ({ topic, latest: inbox.entries(topic)[0]?.latest }));
    topics.sort((left, right) =>
      (right.latest?.createdAt ?? "").localeCompare(left.latest?.createdAt ?? "") ||
      nameOf(left.topic).localeCompare(nameOf(right.topic))
    );
    if (topics.length === 0) {
      const none = h("p", { class: "nothing wide-only" }, "No topics yet.");
      if (position.isRebuilding) return render(body, h("p", { class: "nothing" }, "Loading…"));
      return render(body, none, h("div", { class: "narrow-only" }, welcome(account)));
    }
    render(
      body,
      incidentsLink(account),
      !["on", "unknown"].includes(pushes.state) && h(
        "a",
        { class: "nudge", href: "#/settings", "data-key": "nudge" },
        icon("bellOff"),
        h("span", {}, "This device gets no pushes. ", h("strong", {}, "Set up")),
      ),
      h("ul", { class: "topics" }, topics.map(({ topic, latest }) => topicRow(account, topic, latest))),
    );
  });
  const tools = [
    iconButton("search", "Search all topics", "#/search"),
    iconButton("plus", "New topic", () => openNewTopic(account)),
  ];
  return h("section", { class: "list-pane page", "aria-label": "Topics" }, pageHead("Topics", tools), body);
}
