// The system's notifications, whether a push or the open app shows them.

import { root } from "./api.js";
import { withLock } from "./locks.js";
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

/** How long a notification's button snoozes. */
export const SNOOZE_MINUTES = 30;

/** @param {NotificationData} data */
function routeOf({ topicId, messageId, incidentId, storm }) {
  if (storm) return "incidents";
  if (!topicId) return "";
  const sheet = incidentId ? `incident=${encodeURIComponent(incidentId)}` : `message=${encodeURIComponent(messageId)}`;
  return `topics/${encodeURIComponent(topicId)}?${sheet}`;
}

/** @param {NotificationData} data @returns {string} */
export function addressOf(data) {
  return new URL(`app/#/${routeOf(data)}`, root).href;
}

/**
 * Returns the buttons in the order of their need, since browsers show only the first two. A storm's summary has none,
 * because nobody should answer what they have not seen.
 * @param {NotificationData} data
 */
function buttonsOf({ topicId, incidentId, state, link, storm }) {
  if (!topicId || storm) return [];
  const buttons = [];
  if (state !== "resolved") buttons.push({ action: "ack", title: "Acknowledge" });
  if (link) buttons.push({ action: "details", title: "Details" });
  if (state !== "resolved" && incidentId) buttons.push({ action: "snooze", title: `Snooze ${SNOOZE_MINUTES}m` });
  return buttons;
}

/**
 * @param {ServiceWorkerRegistration} registration
 * @param {string} title
 * @param {NotificationOptions & {data: NotificationData}} options
 */
export function show(registration, title, options) {
  const data = { ...options.data, shownAt: Date.now() };
  const [icon, badge] = ["icon-192", "badge"].map((name) => new URL(`app/icons/${name}.png`, root).href);
  return showPlain(registration, title, { ...options, data, icon, badge, actions: buttonsOf(data) });
}

/**
 * Shows a notification just as it is given.
 * @param {ServiceWorkerRegistration} registration
 * @param {string} title
 * @param {NotificationOptions} options
 */
export async function showPlain(registration, title, options) {
  await withLock(LOCK, LOCK_PATIENCE_MS, () => registration.showNotification(title, options));
}

/**
 * @typedef {object} Withdrawal
 * @property {string} [spared] The id of a message whose notification stays.
 * @property {(data: NotificationData) => boolean} [isOver] Whether the open app knows that it is of no more use.
 */

/**
 * Closes the notifications of what has been read, answered or deleted. Reading does not end a page's repeats, so it
 * does not close them either.
 * @param {ServiceWorkerRegistration} registration
 * @param {Withdrawal} options
 */
export async function withdrawAnswered(registration, options = {}) {
  await navigator.locks.request(LOCK, () => closeAnswered(registration, options));
}

/**
 * Whether the copy has an answer that came after this page. A push may be ahead of the copy, whose answer may have lapsed
 * or been overtaken since.
 * @param {NotificationData} data
 */
async function hasStoredAnswer({ incidentId, messageId, shownAt = 0 }) {
  if (!incidentId) return Boolean((await find("ack", messageId))?.data);
  const change = await find("incident", incidentId);
  if (!change?.data || change.data.state === "open") return false;
  if (change.storedAt < shownAt) return false;
  if (change.data.state === "resolved" || change.data.messageId === messageId) return true;
  const paged = (await find("message", messageId))?.data;
  const latest = (await find("message", change.data.messageId))?.data;
  return Boolean(paged && latest && paged.createdAt <= latest.createdAt);
}

/** @param {NotificationData} data @param {OutboxItem[]} outbox */
async function isAnswered(data, outbox) {
  const { topicId, messageId } = data;
  /** @param {OutboxItem} item */
  const answersIt = (item) =>
    item.kind === "answer"
      ? item.messageId === messageId && ["ack", "snooze", "resolve"].includes(item.action.name)
      : item.kind === "ack" && item.messageIds.includes(messageId);
  if (data.isUnsent) return !outbox.some(answersIt) && await hasStoredAnswer(data);
  const topic = await find("topic", topicId);
  if (topic && !topic.data) return true;
  const isRead = outbox.some((item) => item.kind === "read" && item.messageIds.includes(messageId)) ||
    Boolean((await find("read", messageId))?.data);
  if (isRead && !data.repeat) return true;
  // Word that it is over is news until it has been read.
  if (data.state === "resolved") return false;
  if (outbox.some((item) => !item.refusal && answersIt(item))) return true;
  return await hasStoredAnswer(data);
}

/** @param {ServiceWorkerRegistration} registration @param {Withdrawal} options */
async function closeAnswered(registration, { spared, isOver }) {
  const shown = await registration.getNotifications?.() ?? [];
  const outbox = shown.length > 0 ? await items() : [];
  for (const notification of shown) {
    /** @type {NotificationData | null} */
    const data = notification.data;
    if (!data || (spared && data.messageId === spared)) continue;
    if (isOver?.(data) || (data.topicId && !data.storm && await isAnswered(data, outbox))) notification.close();
  }
}
