import { now } from "../data/api.js";
import { supersedes } from "../data/store.js";
import { fold, incidentOf } from "./incidents.js";

/** Beyond this many messages, the oldest leave the device. */
export const MESSAGE_LIMIT = 200_000;
/** How long a mark waits for its message, and a message for its topic. */
const ORPHAN_MS = 7 * 86_400_000;

/** @typedef {Stored<ChangeOf<"message">> & {data: Message}} StoredMessage */
/** @typedef {{unreadCount: number, open: Entry[], firingCount: number}} Summary */
/**
 * A topic's messages, and what is derived from them. A mark changes `view` in place, so that reading one's way through a
 * long feed never walks all of it.
 * @typedef {object} Log
 * @property {StoredMessage[]} messages
 * @property {{entries: Entry[], unresolved: Entry[], unread: Set<string>}} [view]
 * @property {Summary} [summary]
 */

/** @param {StoredMessage} left @param {StoredMessage} right */
function byTime(left, right) {
  const [first, second] = [left.data.createdAt, right.data.createdAt];
  return (first === second ? left.version < right.version : first < second) ? -1 : 1;
}

/** The user's topics and messages in memory, with the marks that still wait in the outbox counted in. */
export class Inbox {
  /** @type {{[Kind in keyof ChangeData]: Map<string, Stored & ChangeOf<Kind>>}} */
  #changes = { topic: new Map(), message: new Map(), read: new Map(), ack: new Map() };
  /** @type {Map<string, Log>} */
  #logs = new Map();
  /** @type {{read: Set<string>, ack: Set<string>}} */
  #waiting = { read: new Set(), ack: new Set() };

  /** @param {Stored[]} changes @returns {Message[]} The messages that are new. */
  apply(changes) {
    const added = [];
    for (const change of changes) {
      /** @type {Map<string, Stored> | undefined} */
      const known = this.#changes[change.kind];
      const earlier = known?.get(change.id);
      if (!known || !supersedes(change, earlier)) continue;
      known.set(change.id, change);
      const log = this.#logOf(change.data ? change : earlier ?? change);
      log.summary = undefined;
      if (change.kind === "read" && change.data) log.view?.unread.delete(change.id);
      else if (change.kind !== "ack") log.view = undefined;
      if (change.kind !== "message" || !change.data) continue;
      log.messages.push(/** @type {StoredMessage} */ (change));
      if (!earlier) added.push(change.data);
    }
    return added;
  }

  /** @param {OutboxItem[]} items */
  setOutbox(items) {
    const before = this.#waiting.read;
    for (const kind of /** @type {const} */ (["read", "ack"])) {
      const waiting = items.filter((item) => item.kind === kind && !item.refusal);
      this.#waiting[kind] = new Set(waiting.flatMap((item) => item.messageIds));
    }
    for (const { kind, topicId, messageIds } of items) {
      if (kind === "read") messageIds.forEach((id) => this.#log(topicId).view?.unread.delete(id));
    }
    if ([...before].some((id) => !this.isRead({ id }))) this.refresh();
    for (const log of this.#logs.values()) log.summary = undefined;
  }

  /** @param {(change: Stored) => boolean} isDropped @returns {Stored[]} */
  drop(isDropped) {
    const dropped = [];
    for (const known of Object.values(this.#changes)) {
      for (const change of known.values()) {
        if (isDropped(change) && known.delete(change.id)) dropped.push(change);
      }
    }
    this.refresh();
    return dropped;
  }

  /** Has everything derived anew, as the passing of time requires. */
  refresh() {
    for (const log of this.#logs.values()) log.view = log.summary = undefined;
  }

  get messageCount() {
    return this.#changes.message.size;
  }

  /**
   * Drops what has expired, what has lost its topic or message, and the oldest messages if there are too many.
   * A message goes only when the device's clock and the cluster's agree, so one wrong clock loses nothing.
   */
  tidy() {
    const { message: messages, topic: topics } = this.#changes;
    const [time, longAgo] = [new Date(Math.min(now(), Date.now())).toISOString(), Date.now() - ORPHAN_MS];
    const times = messages.size > MESSAGE_LIMIT ? [...messages.values()].map(({ data }) => data?.createdAt ?? "") : [];
    const oldest = times.sort().at(-0.9 * MESSAGE_LIMIT) ?? "";
    /** @type {Set<string>} */
    const gone = new Set();
    for (const { id, data, epoch, storedAt } of messages.values()) {
      const topic = data && topics.get(data.topicId);
      // A restore may have undone a deletion of an earlier epoch.
      const isOrphan = topic ? !topic.data && topic.epoch === epoch : storedAt < longAgo;
      if (isOrphan || (data && ((data.expiresAt ?? "z") <= time || data.createdAt < oldest))) gone.add(id);
    }
    return this.drop(({ kind, id, storedAt }) =>
      kind !== "topic" && (gone.has(id) || (!messages.has(id) && storedAt < longAgo))
    );
  }

  /** @returns {Topic[]} */
  get topics() {
    return [...this.#changes.topic.values()].flatMap(({ data }) => data ?? []);
  }

  /** @param {string} id */
  topic(id) {
    return this.#changes.topic.get(id)?.data;
  }

  /** @param {string} id */
  locate(id) {
    const message = this.#changes.message.get(id)?.data;
    const topic = message && this.topic(message.topicId);
    const entry = topic && this.entries(topic).find(({ messages }) => messages.includes(message));
    return entry && { message, topic, entry };
  }

  /** @param {{id: string}} message */
  isRead({ id }) {
    return Boolean(this.#changes.read.get(id)?.data) || this.#waiting.read.has(id);
  }

  /** @param {Entry} entry */
  incident(entry) {
    return incidentOf(entry, (messageId) => {
      const waiting = { topicId: entry.latest.topicId, messageId, userName: "", at: "" };
      return this.#changes.ack.get(messageId)?.data ?? (this.#waiting.ack.has(messageId) ? waiting : undefined);
    }, now());
  }

  /**
   * The latest comes first.
   * @param {Topic} topic
   * @returns {Entry[]}
   */
  entries(topic) {
    return this.#view(topic).entries;
  }

  /** @param {Topic} topic @returns {Summary} */
  summary(topic) {
    const log = this.#log(topic.id);
    if (log.summary) return log.summary;
    const { unread, unresolved } = this.#view(topic);
    const open = unresolved.filter((entry) => this.incident(entry)?.isOpen);
    const firingCount = open.filter((entry) => this.incident(entry)?.state === "firing").length;
    return log.summary = { unreadCount: unread.size, open, firingCount };
  }

  /**
   * Over all topics.
   * @returns {Summary}
   */
  get total() {
    const summaries = this.topics.map((topic) => this.summary(topic));
    return {
      unreadCount: summaries.reduce((sum, { unreadCount }) => sum + unreadCount, 0),
      open: summaries.flatMap(({ open }) => open),
      firingCount: summaries.reduce((sum, { firingCount }) => sum + firingCount, 0),
    };
  }

  /** @param {Topic} topic */
  #view(topic) {
    const log = this.#log(topic.id);
    if (log.view) return log.view;
    const time = new Date(now()).toISOString();
    log.messages = log.messages.filter((change) => this.#changes.message.get(change.id) === change).sort(byTime);
    const messages = log.messages.map(({ data }) => data).filter((data) => (data.expiresAt ?? "z") > time);
    const entries = fold(messages, topic);
    return log.view = {
      entries,
      unresolved: entries.filter(({ page, latest }) => page && latest.state !== "resolved"),
      unread: new Set(messages.filter((message) => !this.isRead(message)).map(({ id }) => id)),
    };
  }

  /** @param {Stored} change */
  #logOf(change) {
    return this.#log(change.kind === "topic" ? change.id : change.data?.topicId ?? "");
  }

  /** @param {string} topicId */
  #log(topicId) {
    const log = this.#logs.get(topicId) ?? { messages: [] };
    this.#logs.set(topicId, log);
    return log;
  }
}
