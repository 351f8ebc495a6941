// What must never be out of sight: the connection's state, and whatever has gone wrong.

import { onUpdate } from "../model/installation.js";
import { button } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";

/** @type {Record<import("../model/connection.js").ConnectionState, [string, string]>} */
const STATES = {
  connecting: ["Connecting", "warn"],
  syncing: ["Syncing", "info"],
  live: ["Live", "good"],
  incomplete: ["Partly live", "warn"],
  offline: ["Offline", "bad"],
  refused: ["Signed out", "bad"],
};

/** @param {import("../main.js").App | undefined} app @param {AbortSignal} signal */
export function connectionStatus(app, signal) {
  const element = h("div", { role: "status", "aria-label": "Connection" });
  /** @param {keyof typeof STATES} state @param {string} [addition] @param {string} [title] */
  function show(state, addition, title) {
    const [text, tone] = STATES[state];
    render(element, h("span", { class: `badge connection ${tone}`, title }, text, addition && ` · ${addition}`));
  }
  app?.account.watch(signal, () => {
    const { account, connection: { state, reason, isHeldUp } } = app;
    const waiting = account.outbox.filter((item) => !item.refusal).length;
    show(state, waiting > 0 && (state !== "live" || isHeldUp) ? `${number(waiting)} to send` : "", reason);
  });
  /**
   * For an operator who has no feed to tell by.
   * @param {import("../data/api.js").ApiError} [error]
   */
  const noteOutcome = (error) => app || show(error?.status === 0 ? "offline" : "live");
  return { element, noteOutcome };
}

/** @param {import("../main.js").Context} context */
export function banners({ account, connection, signal }) {
  const element = h("div", { class: "banners", role: "alert" });
  let hasUpdate = false;
  onUpdate(() => {
    hasUpdate = true;
    account.announce();
  });
  /** @param {string} tone @param {string} text @param {HTMLElement[]} tools */
  const banner = (tone, text, ...tools) => h("div", { class: `banner ${tone}` }, h("p", {}, text), tools);
  account.watch(signal, () => {
    const refused = account.outbox.filter((item) => item.refusal);
    /** @param {boolean} isRetried */
    const settle = (isRetried) => Promise.all(refused.map((item) => account.settleRefusal(item, isRetried)));
    render(
      element,
      connection.state === "refused" && banner(
        "bad",
        "This device's sign-in has ended, so nothing new arrives here.",
        h("a", { class: "button small", href: "#/sign-in" }, "Sign in again"),
      ),
      refused.length > 0 && banner(
        "bad",
        `The server refused ${counted(refused.length, "answer")}. ${refused[0].refusal}`,
        button("Try again", () => settle(true), "small"),
        button("Discard", () => settle(false), "small"),
      ),
      connection.state === "incomplete" &&
        banner("warn", "The nodes that hold some of your topics are out of reach, so messages may be missing for now."),
      account.hasGap && banner(
        "warn",
        "Some messages may have expired before this device could fetch them.",
        button("Dismiss", () => account.dismissGap(), "small"),
      ),
      account.storageFailure && banner("warn", `New messages are not kept for offline use. ${account.storageFailure}`),
      hasUpdate && banner("info", "Tocsin has been updated.", button("Reload", () => location.reload(), "small")),
    );
  });
  return element;
}
