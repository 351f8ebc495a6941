import { path } from "../data/api.js";
import { badge, button, snippet } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { nameOf, time } from "../ui/format.js";
import { durationInput, fieldRow, input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { remote, row, rows, section } from "../ui/layout.js";

const SCOPES = [
  ["publish", "publish: send messages"],
  ["read", "read: read and acknowledge"],
  ["metrics", "metrics: only write metrics"],
  ["full", "full: everything"],
];
const TEAM_SCOPES = SCOPES.filter(([scope]) => ["publish", "metrics"].includes(scope));

/**
 * @param {import("../data/api.js").Api} api
 * @param {string} route Of the list that it is added to.
 * @param {Topic[]} topics Those that it can be limited to.
 * @param {() => unknown} [onMade]
 * @param {string[][]} scopes
 */
export function openNewToken(api, route, topics, onMade, scopes = SCOPES) {
  const label = input("Label", { required: true, placeholder: "What will use it" });
  const scope = select("Scope", scopes);
  const topic = select("Topic", [["", "Any"], ...topics.map((item) => [item.id, nameOf(item)])]);
  const lifetime = durationInput("Expires after", undefined, { placeholder: "Never" });
  (scope.control.onchange = () => topic.show(topics.length > 0 && scope.text !== "metrics"))();
  openForm("New token", [label.element, scope.element, fieldRow(topic, lifetime)], "Create", async () => {
    const { token } = await api.send("POST", route, {
      label: label.text,
      scope: scope.text,
      topics: topic.text && !topic.control.disabled ? [topic.text] : undefined,
      expiresInSeconds: lifetime.seconds,
    });
    await onMade?.();
    return h(
      "div",
      { class: "stack" },
      h("p", {}, "Copy it now. It is never shown again."),
      snippet(token, "the token"),
    );
  });
}

/** @param {import("../main.js").Context} context @param {Team} [team] Without one, they are the user's own. */
export function tokensSection({ account, signal }, team) {
  const { api } = account;
  const route = team ? path`teams/${team.id}/tokens` : "tokens";

  /** @param {Token} token */
  function tokenRow({ id, label, scope, topics, createdAt, expiresAt, lastUsedAt }) {
    const name = label || "Unnamed";
    const names = topics?.map((topicId) => account.inbox.topic(topicId)).map((topic) =>
      topic ? nameOf(topic) : "a deleted topic"
    );
    const revoke = () => api.send("DELETE", `${route}/${path`${id}`}`).then(list.reload);
    const consequence = team
      ? "Whatever uses it is refused from now on."
      : "Whatever uses it is refused from now on, and the devices that it registered get no more pushes.";
    return row(
      id,
      [name, badge(scope)],
      [
        names ? `Only ${names.join(", ")} · ` : "All topics · ",
        "made ",
        time(createdAt, "relative"),
        ...lastUsedAt ? [" · last used ", time(lastUsedAt, "relative")] : [" · no use recorded"],
        ...expiresAt ? [" · expires ", time(expiresAt, "relative")] : [],
      ],
      button("Revoke", () => confirm(`Revoke ${name}?`, consequence, "Revoke", revoke), "small danger", {
        "aria-label": `Revoke ${name}`,
      }),
    );
  }

  /** @type {Remote} */
  const list = remote(signal, () => api.list(route), (/** @type {Token[]} */ tokens) => {
    return rows(tokens.sort((left, right) => right.createdAt.localeCompare(left.createdAt)).map(tokenRow), "None yet.");
  });
  function add() {
    const topics = account.inbox.topics.filter(({ owner }) => !team || owner === team.id);
    openNewToken(api, route, topics, list.reload, team ? TEAM_SCOPES : SCOPES);
  }
  const tools = button([icon("plus"), "New token"], add, "small");
  const about = team ? "Senders' keys, which go on working whoever leaves." : "Your senders' keys, and your sign-ins.";
  return section("Tokens", { about, tools }, list.element);
}
