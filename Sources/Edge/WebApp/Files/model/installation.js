// The service worker, from the page's side.

import { root } from "../data/api.js";

const UPDATE_MS = 3_600_000;

async function install() {
  const address = new URL("app/worker.js", root).href;
  const policy = typeof trustedTypes === "undefined"
    ? undefined
    : trustedTypes.createPolicy("worker", { createScriptURL: () => address });
  const known = await navigator.serviceWorker.getRegistration(root.href);
  const registration = known?.active ? known : await navigator.serviceWorker.register(
    policy?.createScriptURL(address) ?? address,
    { type: "module", scope: root.href, updateViaCache: "none" },
  );
  setInterval(() => registration.update().catch(() => {}), UPDATE_MS);
  const worker = registration.installing ?? registration.waiting;
  while (!registration.active && worker && worker.state !== "redundant") {
    await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
  }
  // The worker's own claim misses a page that was loading at that moment, and one that comes from a forced reload.
  if (!navigator.serviceWorker.controller) registration.active?.postMessage("claim");
  return registration.active ? registration : undefined;
}

/** Nothing where the browser has none to give, as over plain HTTP. */
export const serviceWorker = install().catch(() => undefined);

/** @param {() => void} listener Is called when a newer release has been fetched, and waits for a reload. */
export function onUpdate(listener) {
  let wasControlled = Boolean(navigator.serviceWorker?.controller);
  navigator.serviceWorker?.addEventListener("controllerchange", () => {
    if (wasControlled) listener();
    wasControlled = true;
  });
}
