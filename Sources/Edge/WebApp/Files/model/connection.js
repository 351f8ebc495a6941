import { ApiError, path } from "../data/api.js";
import { nextPage, stream } from "../data/feed.js";
import { SYNC_TAG } from "../data/outbox.js";
import { onNotice, tellOthers } from "../data/tabs.js";
import { serviceWorker } from "./installation.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 15_000;
const RETRY_MS = 2000;
/** A connection that lasted this long begins the pauses anew. */
const STEADY_MS = 5000;

/** @typedef {"connecting" | "syncing" | "live" | "incomplete" | "offline" | "refused"} ConnectionState */

/**
 * Keeps an account in step with the cluster: catches up, streams, and sends the outbox.
 *
 * A browser allows six connections to a host, so a hidden tab leaves the stream to whichever tab began one last.
 */
export class Connection {
  /** @type {ConnectionState} */
  state = "connecting";
  /** Why it is offline or refused. */
  reason = "";
  /** Given while this browser gets pushes. */
  deviceId = "";
  /** The last attempt left something in the outbox. */
  isHeldUp = false;
  #retry = 0;
  #account;
  #attempt = new AbortController();
  #isYielding = false;
  #isFlushing = false;
  #isReceipting = false;

  /** @param {import("./account.js").Account} account */
  constructor(account) {
    this.#account = account;
    account.addEventListener("queued", () => this.#flush());
    addEventListener("online", () => this.restart());
    addEventListener("offline", () => this.restart());
    addEventListener("pagehide", () => tellOthers("closed"));
    // A phone freezes a hidden page, and its connection may have died meanwhile.
    document.addEventListener("visibilitychange", () => document.hidden || this.restart());
    onNotice("closed", () => this.#isYielding && this.restart());
    onNotice("streaming", () => {
      if (!document.hidden) return;
      this.#isYielding = true;
      this.#attempt.abort();
    });
  }

  restart() {
    this.#isYielding = false;
    this.#attempt.abort();
  }

  async run() {
    let pause = FIRST_PAUSE_MS;
    for (;;) {
      this.#attempt = new AbortController();
      const [{ signal }, start] = [this.#attempt, performance.now()];
      if (this.#isYielding) this.#setState("connecting");
      else await this.#follow(signal).catch((error) => signal.aborted || this.#fail(error));
      pause = performance.now() - start > STEADY_MS ? FIRST_PAUSE_MS : Math.min(pause * 2, LONGEST_PAUSE_MS);
      const wait = this.state === "incomplete" ? RETRY_MS : pause * (0.5 + Math.random() / 2);
      await new Promise((resolve) => {
        signal.addEventListener("abort", resolve);
        setTimeout(resolve, signal.aborted ? 0 : wait);
      });
      if (signal.aborted) pause = FIRST_PAUSE_MS;
    }
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    const account = this.#account;
    for (let hasMore = true; hasMore;) {
      const page = await nextPage(account.api, account.position.cursor, signal);
      this.#flush();
      if (page.more) this.#setState("syncing");
      hasMore = !await account.take(page) || page.more === true;
      if (!hasMore && page.incomplete) return this.#setState("incomplete");
    }
    tellOthers("streaming");
    const query = { cursor: account.position.cursor ?? "", device: this.deviceId };
    for await (const page of stream(account.api, query, signal)) {
      this.#setState("live");
      if (!await account.take(page)) break;
      if (page.changes.some(({ kind }) => kind === "message")) this.#sendReceipts();
    }
    this.#setState("syncing");
  }

  /** A receipt spares this device a push, so it is sent only while somebody is looking. */
  async #sendReceipts() {
    if (this.#isReceipting) return;
    this.#isReceipting = true;
    const account = this.#account;
    let sent;
    while (this.deviceId && document.hasFocus() && !document.hidden && sent !== account.position.cursor) {
      sent = account.position.cursor;
      await account.api.send("POST", path`devices/${this.deviceId}/receipts`, { cursor: sent }).catch(() => {});
    }
    this.#isReceipting = false;
  }

  async #flush() {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    clearTimeout(this.#retry);
    try {
      do await this.#account.flush(); while (this.#account.outbox.some((item) => !item.refusal));
      this.isHeldUp = false;
    } catch (error) {
      this.isHeldUp = true;
      // The stream may be the last to learn that its node has hung. In any other state, `run` tries again.
      const isAnswered = error instanceof ApiError && error.status >= 500;
      const retry = () => {
        if (this.state !== "live") this.#retry = setTimeout(retry, RETRY_MS);
        else if (isAnswered) this.#flush();
        else this.restart();
      };
      this.#retry = setTimeout(retry, RETRY_MS);
      serviceWorker.then((registration) => registration?.sync?.register(SYNC_TAG)).catch(() => {});
    }
    this.#isFlushing = false;
    this.#account.announce();
  }

  /** @param {Error} error */
  #fail(error) {
    const isRefused = error instanceof ApiError && [401, 403].includes(error.status);
    // One lost stream is ordinary behind a load balancer, and the next attempt tells more.
    this.#setState(isRefused ? "refused" : this.state === "live" ? "connecting" : "offline", error.message);
  }

  /** @param {ConnectionState} state @param {string} [reason] */
  #setState(state, reason = "") {
    if (state === this.state && reason === this.reason) return;
    [this.state, this.reason] = [state, reason];
    this.#account.announce();
  }
}
