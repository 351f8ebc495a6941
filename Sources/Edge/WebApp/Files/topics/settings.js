import { path } from "../data/api.js";
import { button, toggle } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { duration, nameOf } from "../ui/format.js";
import { durationInput, input } from "../ui/forms.js";
import { page, pageHead, row, rows, section } from "../ui/layout.js";
import { missingTopic } from "./feed.js";
import { membersSection } from "./members.js";
import { changeTopic, openEscalation, openPaging } from "./paging.js";
import { openSender } from "./sender.js";
import { silencesSection } from "./silences.js";

/** @typedef {import("../model/account.js").Account} Account */

/** @param {string} title @param {import("../ui/dom.js").Children} value @param {false | (() => unknown)} edit */
function settingRow(title, value, edit) {
  return row(
    title,
    title,
    value,
    edit && button("Edit", edit, "small", { "aria-label": `Edit ${title.toLowerCase()}` }),
  );
}

/** @param {Topic} topic */
function pagingText({ paging, defaultPaging }) {
  if (defaultPaging) return "By default, what fires at priority 5 repeats every 5m until acknowledged";
  if (!paging) return "Off";
  const { priority, repeatSeconds, ackTimeoutSeconds } = paging;
  return [
    h("p", {}, `From priority ${priority}, every ${duration(repeatSeconds)} until acknowledged`),
    ackTimeoutSeconds !== undefined && h("p", {}, `An acknowledgement lapses after ${duration(ackTimeoutSeconds)}`),
  ];
}

/** @param {Account} account @param {Topic} topic @param {Member[]} members */
function alerting(account, topic, members) {
  const { escalation, subscribed } = topic;
  const mayManage = topic.role === "manager";
  const steps = escalation?.steps.map(({ afterSeconds, users }) => {
    const names = users.map((id) => members.find(({ userId }) => userId === id)?.name ?? "…").join(", ");
    return h("p", {}, `${afterSeconds > 0 ? `After ${duration(afterSeconds)}` : "At once"}: ${names}`);
  });
  return section(
    "Alerting",
    {},
    rows([
      row(
        "pushes",
        "Pushes",
        "To your devices. Messages are synced either way.",
        toggle("Pushes", subscribed, (isOn) => account.setPushes(topic, isOn)),
      ),
      settingRow("Paging", pagingText(topic), mayManage && (() => openPaging(account.api, topic))),
      settingRow(
        "Escalation",
        steps ? [h("p", {}, `From priority ${escalation?.priority ?? 4}`), ...steps] : "Off",
        mayManage && (() => openEscalation(account, topic)),
      ),
    ]),
  );
}

/** @param {Account} account @param {Topic} topic */
function openRetention({ api }, topic) {
  const hint = "Such as 90d. 0 keeps them for ever. It applies to later messages.";
  const field = durationInput("Keep messages for", topic.retentionSeconds, { required: true, hint });
  openForm("Retention", field.element, "Save", () => changeTopic(api, topic, { retentionSeconds: field.seconds }));
}

/** @param {Account} account @param {Topic} topic */
function openAlias(account, topic) {
  const field = input("Alias", { value: topic.alias, hint: "Your own name for it, in lists and when you publish." });
  openForm("Alias", field.element, "Save", async () => {
    await account.api.send("PUT", path`topics/${topic.id}/subscription`, { alias: field.text });
    // Naming a topic turns its pushes on.
    if (!topic.subscribed) await account.setPushes(topic, false);
  });
}

/** @param {Account} account @param {Topic} topic */
function general(account, topic) {
  const { api, user } = account;
  const mayManage = topic.role === "manager";
  /** @param {string} label @param {string} consequence @param {string} route */
  const ending = (label, consequence, route) =>
    row(
      label,
      `${label} this topic`,
      consequence,
      button(label, () => {
        confirm(
          `${label} ${nameOf(topic)}?`,
          consequence,
          label,
          () => api.send("DELETE", route).then(() => location.hash = "#/"),
        );
      }, "small danger"),
    );
  const items = [
    settingRow("Alias", topic.alias ?? "None", () => openAlias(account, topic)),
    settingRow(
      "Retention",
      topic.retentionSeconds ? duration(topic.retentionSeconds) : "For ever",
      mayManage && (() => openRetention(account, topic)),
    ),
    mayManage && row(
      "hide",
      "Hide text from Apple and Google",
      "Native apps are pushed ids alone. Pushes to browsers are always encrypted.",
      toggle("Hide text", topic.hideContent ?? false, (hideContent) => changeTopic(api, topic, { hideContent })),
    ),
    topic.owner !== user.id &&
    ending(
      "Leave",
      "Nobody can add you again until you unblock one of its managers.",
      path`topics/${topic.id}/members/${user.id}`,
    ),
    mayManage && ending("Delete", "Its messages, checks and rules go too, for everybody.", path`topics/${topic.id}`),
  ];
  return section("General", {}, rows(items.flatMap((item) => item || [])));
}

/** @param {import("../main.js").Context} context @param {string} topicId */
export function topicSettingsPage(context, topicId) {
  const { account, signal } = context;
  const head = h("div");
  const above = h("div", { class: "stack" });
  const middle = h("div", { class: "stack" });
  const below = h("div");
  /** @type {Member[]} */
  let members = [];
  /** @type {Role | undefined} */
  let role;

  function draw() {
    const topic = account.inbox.topic(topicId);
    render(head, pageHead(topic ? `${nameOf(topic)} settings` : "Topic", false, `#/topics/${topicId}`));
    render(below, topic && general(account, topic));
    render(
      above,
      !topic ? missingTopic(account) : [
        topic.role !== "reader" && section("Senders", {
          about: "Give each server, job or monitor a token of its own.",
          tools: button("Connect a sender", () => openSender(account, topic), "small primary"),
        }),
        alerting(account, topic, members),
      ],
    );
    if (topic?.role === role) return;
    role = topic?.role;
    middle.replaceChildren(
      !topic ? "" : silencesSection(context, topic),
      !topic ? "" : membersSection(context, topic, (loaded) => {
        members = loaded;
        draw();
      }),
    );
  }

  account.watch(signal, draw);
  return page(head, above, middle, below);
}
