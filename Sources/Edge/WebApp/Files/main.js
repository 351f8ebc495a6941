import { Api, root } from "./data/api.js";
import { setting } from "./data/database.js";
import { onNotice } from "./data/tabs.js";
import { Account } from "./model/account.js";
import { Connection } from "./model/connection.js";
import { Pushes } from "./model/pushes.js";
import { signIn, takeFarewell } from "./model/session.js";
import { h } from "./ui/dom.js";
import { emptyState } from "./ui/layout.js";
import { reasonOf } from "./ui/toasts.js";
import { announceArrivals } from "./shell/arrivals.js";
import { startShell } from "./shell/shell.js";

/** @typedef {{account: Account, connection: Connection, pushes: Pushes}} App */
/**
 * What a view is given. The signal ends when the user leaves it.
 * @typedef {App & {signal: AbortSignal}} Context
 */

/** @returns {Promise<App | undefined>} Nothing if nobody is signed in. */
async function openApp() {
  const session = await setting("session");
  if (!session) return undefined;
  const account = new Account(session);
  await account.load();
  const connection = new Connection(account);
  const app = { account, connection, pushes: new Pushes(account, connection) };
  announceArrivals(app);
  connection.run();
  app.pushes.start(new AbortController().signal);
  return app;
}

async function start() {
  const isBackFromProvider = new URLSearchParams(location.search).has("sso");
  // The browser resolves these when it needs them, which may be after the address has changed.
  for (const link of document.querySelectorAll("link")) {
    if (link.rel !== "stylesheet") link.setAttribute("href", link.href);
  }
  history.replaceState(null, "", new URL(`app/${location.hash}`, root));
  onNotice("session", () => location.reload());
  // The service worker says where a tapped notification leads. The browser keeps such a message only until the page has
  // loaded, so this must come before the first `await`.
  navigator.serviceWorker?.addEventListener("message", ({ data }) => location.hash = data);
  let notice = takeFarewell();
  if (isBackFromProvider) {
    try {
      const session = await new Api().send("POST", "oidc/token", undefined, { credentials: "same-origin" });
      return await signIn(session, location.hash);
    } catch (error) {
      notice = reasonOf(error);
    }
  }
  startShell(await openApp(), notice);
}

start().catch((error) => {
  document.body.replaceChildren(h("main", {}, emptyState("alert", "Tocsin cannot start", h("p", {}, reasonOf(error)))));
});
