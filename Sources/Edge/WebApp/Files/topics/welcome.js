import { root } from "../data/api.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/layout.js";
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
