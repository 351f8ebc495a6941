import { Api } from "../data/api.js";
import { operatorApi, setOperatorToken } from "../model/session.js";
import { auditView } from "../review/audit.js";
import { button, linkSegments } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { form, input } from "../ui/forms.js";
import { page, pageHead, section } from "../ui/layout.js";
import { clusterView } from "./cluster.js";
import { storageView } from "./storage.js";
import { teamsView } from "./teams.js";
import { usersView } from "./users.js";

/** @typedef {(api: Api, signal: AbortSignal, id?: string) => import("../ui/dom.js").Children} View */

/** @type {{route: string, name: string, show: View}[]} */
const VIEWS = [
  { route: "", name: "Cluster", show: clusterView },
  { route: "users", name: "Users", show: usersView },
  { route: "teams", name: "Teams", show: teamsView },
  { route: "storage", name: "Storage", show: storageView },
  { route: "audit", name: "Audit", show: auditView },
];

/** @param {() => void} onUnlocked */
function unlocking(onUnlocked) {
  const hint = "TOCSIN_ADMIN_TOKEN, or the file admin-token in a node's data folder. Only this tab keeps it.";
  const token = input("Operator's token", { type: "password", required: true, hint });
  const content = form(token.element, "Unlock", async () => {
    if (!/^[ -~]+$/.test(token.text)) throw new Error("That has characters that no token has.");
    await new Api(token.text).get("users?limit=1");
    setOperatorToken(token.text);
    onUnlocked();
  });
  return h(
    "div",
    { class: "slim" },
    section("Users, teams and the cluster", {}, h("div", { class: "card-body" }, content)),
  );
}

/**
 * @param {AbortSignal} signal
 * @param {string[]} segments Those of the address that follow `operator`.
 * @param {Api["onOutcome"]} onOutcome
 */
export function operatorPage(signal, [tab, id], onOutcome) {
  const holder = h("div", { class: "page wide" });
  let view = new AbortController();
  signal.addEventListener("abort", () => view.abort());

  function lock() {
    setOperatorToken();
    draw();
  }

  function draw() {
    view.abort();
    view = new AbortController();
    const api = operatorApi();
    if (!api) return holder.replaceChildren(page(pageHead("Operator"), unlocking(draw)));
    api.onOutcome = onOutcome;
    const shown = VIEWS.find(({ route }) => route === tab) ?? VIEWS[0];
    const links = VIEWS.map(({ route, name }) => [`#/operator/${route}`, name]);
    const tabs = h("div", { class: "subpages" }, linkSegments("Operator", links, `#/operator/${shown.route}`));
    const head = pageHead("Operator", button("Lock", lock, "small quiet"));
    holder.replaceChildren(page(head, tabs, shown.show(api, view.signal, id)));
  }

  draw();
  return holder;
}
