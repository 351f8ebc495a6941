// This browser as a push device.

import { saveSetting, setting } from "./database.js";

/** @param {ArrayBuffer | null} key */
function base64url(key) {
  return btoa(String.fromCharCode(...new Uint8Array(key ?? []))).replaceAll("+", "-").replaceAll("/", "_")
    .replaceAll("=", "");
}

function deviceName() {
  /** @param {Record<string, string>} names */
  const first = (names) => Object.entries(names).find(([sign]) => navigator.userAgent.includes(sign))?.[1];
  const browser = first({ Edg: "Edge", Firefox: "Firefox", Chrom: "Chrome", Safari: "Safari" }) ?? "A browser";
  const system = first({
    iPhone: "iPhone",
    iPad: "iPad",
    Android: "Android",
    Windows: "Windows",
    Mac: "Mac",
    Linux: "Linux",
  });
  return system ? `${browser} on ${system}` : browser;
}

/**
 * Subscribes under the cluster's current key, and tells the cluster. It is meant to be repeated at every launch.
 * @param {import("./api.js").Api} api
 * @param {ServiceWorkerRegistration} registration
 * @returns {Promise<string>} The device's id.
 */
export async function register(api, { pushManager }) {
  const { publicKey } = await api.get("push/web-key");
  let subscription = await pushManager.getSubscription();
  if (subscription && base64url(subscription.options.applicationServerKey) !== publicKey) {
    await subscription.unsubscribe();
    subscription = null;
  }
  subscription ??= await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  const { id } = await api.send("POST", "devices", {
    ...subscription.toJSON(),
    platform: "webpush",
    id: (await setting("device"))?.id,
    label: deviceName(),
    applicationServerKey: publicKey,
  });
  await saveSetting("device", { id });
  return id;
}
