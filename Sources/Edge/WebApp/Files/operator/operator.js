import { Api } from "../data/api.js";
import { operatorApi, setOperatorToken } from "../model/session.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { form, input } from "../ui/forms.js";
import { page, pageHead, section } from "../ui/layout.js";
import { clusterView } from "./cluster.js";
import { storageView } from "./storage.js";
import { usersView } from "./users.js";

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
  return h("div", { class: "slim" }, section("Users and the cluster", {}, h("div", { class: "card-body" }, content)));
}

/**
 * @param {AbortSignal} signal
 * @param {string | undefined} tab
 * @param {Api["onOutcome"]} onOutcome
 */
export function operatorPage(signal, tab, onOutcome) {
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
    const shown = tab === "users" ? usersView : tab === "storage" ? storageView : clusterView;
    const tabs = h(
      "nav",
      { class: "segments", "aria-label": "Operator" },
      h("a", { href: "#/operator", "aria-current": shown === clusterView && "page" }, "Cluster"),
      h("a", { href: "#/operator/users", "aria-current": shown === usersView && "page" }, "Users"),
      h("a", { href: "#/operator/storage", "aria-current": shown === storageView && "page" }, "Storage"),
    );
    const head = pageHead("Operator", [tabs, button("Lock", lock, "small quiet")]);
    holder.replaceChildren(page(head, shown(api, view.signal)));
  }

  draw();
  return holder;
}
