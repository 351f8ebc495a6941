import { now } from "../data/api.js";
import { addressOf } from "../data/notifications.js";
import { headline } from "../topics/entry.js";
import { h, spoken } from "../ui/dom.js";
import { nameOf } from "../ui/format.js";
import { toast, toasts } from "../ui/toasts.js";
import { currentPlace } from "./routes.js";

/** An older message is backlog, and shows only in the lists. */
const NEWS_MS = 600_000;
const LIMIT = 3;

/**
 * Draws attention to new messages for which no push will.
 * @param {import("../main.js").App} app
 */
export function announceArrivals({ account, pushes }) {
  const speech = h("p");
  account.onArrival = (messages) => {
    const news = messages.filter((message) =>
      account.inbox.topic(message.topicId)?.subscribed && !account.inbox.isRead(message) &&
      now() - Date.parse(message.createdAt) < NEWS_MS
    );
    for (const message of news.sort((left, right) => left.priority - right.priority).slice(-LIMIT)) {
      const topic = account.inbox.topic(message.topicId);
      const [name, text] = [topic ? nameOf(topic) : "", headline(message)];
      if (document.hidden || !document.hasFocus()) pushes.showLocally(message, name);
      if (currentPlace().segments.join("/") === `topics/${message.topicId}`) {
        speech.replaceChildren(spoken(`New message: ${text}`));
        toasts.prepend(speech);
      } else if (message.priority >= 3) {
        const href = addressOf({ topicId: message.topicId, messageId: message.id, incidentId: message.incidentId });
        toast([h("strong", {}, name), " ", text], { href });
      }
    }
  };
}
