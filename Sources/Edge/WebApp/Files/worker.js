// The service worker: keeps the app's files for offline use, shows pushes, and carries out their actions.

import { answerTo } from "./data/answers.js";
import { Api, now, root } from "./data/api.js";
import { setting } from "./data/database.js";
import { nextPage } from "./data/feed.js";
import { addressOf, show, showPlain, SNOOZE_MINUTES, withdrawAnswered } from "./data/notifications.js";
import * as outbox from "./data/outbox.js";
import { save, stepFor } from "./data/store.js";
import { register } from "./data/subscription.js";
import { files, version } from "./release.js";

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const CACHE = `tocsin-${version}`;
/** Browsers end a worker that takes much longer over a push. */
const SYNC_PATIENCE_MS = 20_000;

/** The hashes keep the files of two releases apart while a cluster is being upgraded. */
async function install() {
  const requests = Object.entries(files).map(([name, integrity]) =>
    new Request(new URL(`app/${name}`, root), { integrity, cache: "no-cache" })
  );
  await (await caches.open(CACHE)).addAll(requests);
  await worker.skipWaiting();
}

async function activate() {
  for (const name of await caches.keys()) {
    if (name.startsWith("tocsin-") && name !== CACHE) await caches.delete(name);
  }
  await worker.clients.claim();
}

/** @param {(api: Api) => Promise<unknown>} work */
async function ifSignedIn(work) {
  const session = await setting("session");
  if (session) await work(new Api(session.token));
}

/**
 * Stores what is new, so that it can be read offline.
 * @param {Api} api
 */
async function catchUp(api) {
  const deadline = Date.now() + SYNC_PATIENCE_MS;
  for (let position = await setting("position"); position && Date.now() < deadline;) {
    const page = await nextPage(api, position.cursor);
    const step = stepFor(position, page);
    position = await save(step) && page.more ? step.after : undefined;
  }
}

/** @param {PushPayload} payload */
async function present({ notification: { title, navigate, ...options }, app_badge: badge }) {
  const link = navigate.includes("/app/#/") || !/^https?:/i.test(navigate) ? undefined : navigate;
  await show(worker.registration, title, { ...options, data: { ...options.data, link } });
  if (badge !== undefined) await navigator.setAppBadge?.(badge).catch(() => {});
  await ifSignedIn((api) => Promise.allSettled([outbox.flush(api), catchUp(api)]));
  // A browser penalises a push that leaves nothing on the screen.
  await withdrawAnswered(worker.registration, { spared: options.data.messageId });
}

/**
 * Sends an answer by way of the outbox.
 * @param {OutboxItem} answer
 * @param {NotificationData} data
 * @returns {Promise<string | undefined>} Why no node has it yet.
 */
async function send(answer, { topicId, messageId }) {
  try {
    await outbox.add([answer]);
  } catch {
    // A full disk must not keep a page from being answered.
    const session = await setting("session");
    if (!session) return "Nobody is signed in on this device.";
    return void await outbox.deliver(new Api(session.token), answer);
  }
  await outbox.add([{ kind: "read", topicId, messageIds: [messageId] }]).catch(() => {});
  await ifSignedIn((api) => outbox.flush(api).catch(() => worker.registration.sync?.register(outbox.SYNC_TAG)))
    .catch(() => {});
  const left = (await outbox.items()).find((item) =>
    item.kind === "answer" ? item.messageId === messageId : item.kind === "ack" && item.messageIds[0] === messageId
  );
  return left && (left.refusal ?? "It is sent when this device next reaches the server. Until then, paging goes on.");
}

/** @param {Notification} notification @param {"ack" | "snooze"} name The button's. */
async function answerFrom({ title, data }, name) {
  /** @type {NotificationData} */
  const { topicId, messageId, incidentId } = data;
  /** @type {Action} */
  const action = name === "ack" ? { name } : { name, until: now() + SNOOZE_MINUTES * 60_000 };
  /** @type {OutboxItem} */
  const answer = incidentId
    ? answerTo({ id: incidentId, topicId, messageId }, action)
    : { kind: "ack", topicId, messageIds: [messageId] };
  const trouble = await send(answer, data).catch((error) => `${error}`);
  if (!trouble) return;
  await showPlain(worker.registration, `Not ${name === "ack" ? "acknowledged" : "snoozed"} yet: ${title}`, {
    body: trouble,
    tag: `unsent ${messageId}`,
    data: { topicId, messageId, incidentId, isUnsent: true },
  });
}

/** Returns the app's window that had the focus last, whether or not this worker controls it. */
async function appWindow() {
  const paths = ["", "app", "app/", "app/index.html"].map((route) => root.pathname + route);
  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  return windows.find(({ url }) => paths.includes(new URL(url).pathname));
}

/** @param {string} address */
async function openApp(address) {
  const client = await appWindow();
  if (!client || !address.startsWith(root.href)) return void await worker.clients.openWindow(address);
  client.postMessage(new URL(address).hash);
  await client.focus();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("message", (event) => event.data === "claim" && event.waitUntil(worker.clients.claim()));

worker.addEventListener("fetch", (event) => {
  const url = new URL(event.request.url);
  if (event.request.method !== "GET" || !url.href.startsWith(root.href)) return;
  const route = url.pathname.slice(root.pathname.length);
  if (route === "" || route === "app") return event.respondWith(Response.redirect(new URL("app/", root)));
  const name = route.slice("app/".length) || "index.html";
  if (!route.startsWith("app/") || !Object.hasOwn(files, name)) return;
  const cached = caches.match(new URL(`app/${name}`, root), { cacheName: CACHE, ignoreVary: true });
  event.respondWith(cached.then((response) => response ?? fetch(event.request)));
});

worker.addEventListener("push", (event) => event.data && event.waitUntil(present(event.data.json())));

worker.addEventListener("notificationclick", (event) => {
  const { notification, action } = event;
  notification.close();
  if (action === "ack" || action === "snooze") return event.waitUntil(answerFrom(notification, action));
  const { link, storm } = notification.data;
  event.waitUntil(openApp(link && !storm && action !== "details" ? link : addressOf(notification.data)));
});

/** @type {Record<string, (api: Api) => Promise<unknown>>} */
const chores = {
  sync: (api) => outbox.flush(api).then(() => withdrawAnswered(worker.registration)),
  pushsubscriptionchange: async (api) => await setting("device") && register(api, worker.registration),
};
for (const [name, chore] of Object.entries(chores)) {
  worker.addEventListener(name, (event) => /** @type {ExtendableEvent} */ (event).waitUntil(ifSignedIn(chore)));
}
