// The system's notifications, whether a push or the open app shows them.

import { root } from "./api.js";
import { items } from "./outbox.js";
import { find } from "./store.js";

/**
 * The tabs and the worker hold this lock to show, list or close notifications, for two reasons. Closing one also closes
 * any that has replaced it since it was listed. And Chromium forgets one that is on its way to the screen while they are
 * listed, after which it can be neither tapped nor withdrawn.
 */
const LOCK = "notifications";
/** A frozen tab may hold the lock, and must not keep an alert off the screen. */
const LOCK_PATIENCE_MS = 2000;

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
  return showPlain(registration, title, { ...options, icon, badge, actions });
}

/**
 * Shows a notification just as it is given.
 * @param {ServiceWorkerRegistration} registration
 * @param {string} title
 * @param {NotificationOptions} options
 */
export async function showPlain(registration, title, options) {
  const display = () => registration.showNotification(title, options);
  const waiting = new AbortController();
  setTimeout(() => waiting.abort(), LOCK_PATIENCE_MS);
  try {
    await navigator.locks.request(LOCK, { signal: waiting.signal }, display);
  } catch {
    await display();
  }
}

/**
 * @typedef {object} Withdrawal
 * @property {string} [spared] The id of a message whose notification stays.
 * @property {(id: string) => boolean} [isCovered] Whether another message's acknowledgement or resolution covers it.
 */

/**
 * Closes the notifications of what has been read, acknowledged or deleted. Reading does not end a page's repeats, so it
 * does not close them either.
 * @param {ServiceWorkerRegistration} registration
 * @param {Withdrawal} options
 */
export async function withdrawAnswered(registration, options = {}) {
  await navigator.locks.request(LOCK, () => closeAnswered(registration, options));
}

/** @param {ServiceWorkerRegistration} registration @param {Withdrawal} options */
async function closeAnswered(registration, { spared, isCovered }) {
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
