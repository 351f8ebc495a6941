// How the app's tabs and its service worker tell each other what they have done.

/** @typedef {"session" | "outbox" | "streaming" | "closed"} Notice */

const channel = new BroadcastChannel("tocsin");

/** @param {Notice} notice */
export function tellOthers(notice) {
  channel.postMessage(notice);
}

/** @param {Notice} notice @param {() => void} listener */
export function onNotice(notice, listener) {
  channel.addEventListener("message", (event) => event.data === notice && listener());
}
