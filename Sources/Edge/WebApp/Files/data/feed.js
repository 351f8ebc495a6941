// Reads the feed of changes, by the page and as a stream.

import { ApiError, unreachable } from "./api.js";

/** An idle stream says something at least every 35 s. */
const SILENCE_MS = 45_000;
/** The most characters between two cursors. */
const PAGE_LIMIT = 64 << 20;

/** @typedef {import("./api.js").Api} Api */

/**
 * @param {Api} api
 * @param {string | undefined} cursor
 * @param {AbortSignal} [signal]
 * @returns {Promise<SyncPage>}
 */
export async function nextPage(api, cursor, signal) {
  try {
    return await api.get(`sync?${new URLSearchParams({ limit: "1000", cursor: cursor ?? "" })}`, { signal });
  } catch (error) {
    if (!cursor || !(error instanceof ApiError) || error.code !== "invalid_cursor") throw error;
    return { ...await nextPage(api, undefined, signal), reset: true };
  }
}

/** Turns server-sent events into pages. */
class EventReader {
  /** Set by an event after which only `/sync` can go on, since a stream does not say where its backlog ends. */
  needsSync = false;
  #rest = "";
  #size = 0;
  /** @type {Change[]} */
  #changes = [];
  #gap = false;

  /**
   * Returns all that is complete up to the last cursor in the text.
   * @param {string} text
   * @returns {SyncPage | undefined}
   */
  read(text) {
    this.#size += text.length;
    if (this.#size > PAGE_LIMIT) throw unreachable(" (its stream is garbled)");
    const events = (this.#rest + text).split("\n\n");
    this.#rest = events.pop() ?? "";
    let [cursor, count] = ["", 0];
    for (const event of events) {
      const fields = new Map(
        event.split("\n").map((line) => {
          const colon = line.indexOf(": ");
          return [line.slice(0, colon), line.slice(colon + 2)];
        }),
      );
      const [name, data, id] = [fields.get("event"), fields.get("data"), fields.get("id")];
      this.needsSync = name === "reset" || name === "incomplete";
      if (this.needsSync) break;
      if (name === "gap") this.#gap = true;
      if (!name && data) this.#changes.push(JSON.parse(data));
      if (id) [cursor, count] = [id, this.#changes.length];
    }
    if (!cursor) return undefined;
    const page = { changes: this.#changes.splice(0, count), cursor, gap: this.#gap };
    [this.#size, this.#gap] = [this.#rest.length, false];
    return page;
  }
}

/**
 * Ends when the caller must catch up by the page, and throws when the connection is lost.
 *
 * It uses `fetch`, since `EventSource` and `WebSocket` would need the token in the URL, and hide the keep-alives.
 * @param {Api} api
 * @param {{cursor: string, device: string}} query
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<SyncPage>}
 */
export async function* stream(api, query, signal) {
  const { response, cancel } = await api.open("GET", `stream?${new URLSearchParams(query)}`, undefined, { signal });
  const [reader, decoder, events] = [response.body?.getReader(), new TextDecoder(), new EventReader()];
  try {
    while (!events.needsSync) {
      const timer = setTimeout(cancel, SILENCE_MS);
      const chunk = await reader?.read().catch(() => undefined);
      clearTimeout(timer);
      if (!chunk?.value) throw unreachable();
      const page = events.read(decoder.decode(chunk.value, { stream: true }));
      if (page) yield page;
    }
  } finally {
    cancel();
  }
}
