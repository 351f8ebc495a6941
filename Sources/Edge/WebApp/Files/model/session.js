// Signing in and out. Each ends with a reload, in every tab, so that nothing of the last user stays in memory.

import { Api, root } from "../data/api.js";
import { deleteDatabase, freshPosition, result, setting, transaction } from "../data/database.js";
import { tellOthers } from "../data/tabs.js";
import { serviceWorker } from "./installation.js";

/** It is kept for one tab and until that closes, since it rules the whole cluster. */
const OPERATOR_KEY = "tocsin-operator";
const FAREWELL_KEY = "tocsin-farewell";

/** @param {string} route */
function reloadAt(route) {
  history.replaceState(null, "", new URL(`app/${route}`, root));
  location.reload();
}

async function wipe() {
  await deleteDatabase();
  await navigator.setAppBadge?.(0).catch(() => {});
  const registration = await serviceWorker;
  for (const notification of await registration?.getNotifications?.() ?? []) notification.close();
  await (await registration?.pushManager?.getSubscription())?.unsubscribe().catch(() => {});
}

/**
 * The same user keeps their copy and their outbox.
 * @param {Session} session
 * @param {string} route Where the app goes on.
 */
export async function signIn({ token, user }, route) {
  const earlier = await setting("session");
  if (earlier && earlier.user.id !== user.id) await wipe();
  await transaction("readwrite", ["settings"], async ({ settings }) => {
    settings.put({ token, user }, "session");
    if (!await result(settings.get("position"))) settings.put(freshPosition(), "position");
  });
  tellOthers("session");
  reloadAt(route);
}

/**
 * Wipes the device even when no node answers.
 * @param {Api} api
 */
export async function signOut(api) {
  await api.send("POST", "logout", undefined, { patience: 5000 }).catch((error) => {
    if (error.status === 401) return;
    const text = "This device is wiped, but the server could not be told. Revoke its sign-in under Settings, Tokens.";
    sessionStorage.setItem(FAREWELL_KEY, text);
  });
  sessionStorage.removeItem(OPERATOR_KEY);
  await wipe();
  tellOthers("session");
  reloadAt("");
}

/** What went wrong at the last sign-out, once. */
export function takeFarewell() {
  const text = sessionStorage.getItem(FAREWELL_KEY);
  sessionStorage.removeItem(FAREWELL_KEY);
  return text ?? "";
}

export function operatorApi() {
  const token = sessionStorage.getItem(OPERATOR_KEY);
  return token ? new Api(token) : undefined;
}

/** @param {string} [token] Nothing forgets it. */
export function setOperatorToken(token) {
  if (token) sessionStorage.setItem(OPERATOR_KEY, token);
  else sessionStorage.removeItem(OPERATOR_KEY);
}
