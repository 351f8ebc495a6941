// The system's notifications, whether a push or the open app shows them.

import { root } from "./api.js";
import { items } from "./outbox.js";
import { find } from "./store.js";

/** @param {ReadMark} place @returns {string} */
export function addressOf({ topicId, messageId }) {
  const route = topicId ? `topics/${encodeURIComponent(topicId)}?message=${encodeURIComponent(messageId)}` : "";
  return new URL(`app/#/${route}`, root).href;
}

/**
 * @param {ServiceWorkerRegistration} registration
 * @param {string} title
 * @param {NotificationOptions & {data: NotificationData}} options
 */
export function show(registration, title, options) {
  const { topicId, state, link } = options.data;
  const actions = [];
  if (topicId && state !== "resolved") actions.push({ action: "ack", title: "Acknowledge" });
  if (topicId && link) actions.push({ action: "details", title: "Details" });
  const [icon, badge] = ["icon-192", "badge"].map((name) => new URL(`app/icons/${name}.png`, root).href);
  return registration.showNotification(title, { ...options, icon, badge, actions });
}

/**
 * Closes the notifications of what has been read, acknowledged or deleted. Reading does not end a page's repeats, so it
 * does not close them either.
 * @param {ServiceWorkerRegistration} registration
 * @param {object} options
 * @param {string} [options.spared] The id of a message whose notification stays.
 * @param {(id: string) => boolean} [options.isCovered] Whether another message's acknowledgement or resolution covers it.
 */
export async function withdrawAnswered(registration, { spared, isCovered } = {}) {
  const shown = await registration.getNotifications?.() ?? [];
  const waiting = shown.length > 0 ? (await items()).filter((item) => !item.refusal) : [];
  /** @param {"read" | "ack"} kind @param {string} id */
  const has = async (kind, id) =>
    waiting.some((item) => item.kind === kind && item.messageIds.includes(id)) || Boolean((await find(kind, id))?.data);
  for (const notification of shown) {
    /** @type {NotificationData | null} */
    const data = notification.data;
    if (!data?.topicId || data.messageId === spared) continue;
    if (data.isUnsent) {
      if (await find("ack", data.messageId)) notification.close();
      continue;
    }
    const topic = await find("topic", data.topicId);
    const isRead = !data.repeat && await has("read", data.messageId);
    if (isRead || isCovered?.(data.messageId) || await has("ack", data.messageId) || (topic && !topic.data)) {
      notification.close();
    }
  }
}
