// Which messages make an incident, and how one stands.

/** No page repeats for longer. */
const DAY_MS = 86_400_000;

/** @param {Message} message @param {Topic} topic */
function pages({ state, repeatSeconds, priority }, { paging, escalation }) {
  if (state) return state === "firing";
  return Boolean(repeatSeconds) || priority >= (paging?.priority ?? Infinity) ||
    priority >= (escalation ? escalation.priority ?? 4 : Infinity);
}

/**
 * Whether its sender will say when it is over.
 * @param {Entry} entry
 */
function awaitsResolution({ page, messages }) {
  return Boolean(page?.key) && messages.some(({ state }) => state === "firing");
}

/**
 * An incident begins with a page, and takes in the messages with its key up to the resolution.
 * @param {Message[]} messages Oldest first.
 * @param {Topic} topic
 * @returns {Entry[]} The entry with the latest message comes first.
 */
export function fold(messages, topic) {
  /** @type {Map<string, Entry>} */
  const open = new Map();
  const owners = messages.map((message) => {
    let entry = message.key ? open.get(message.key) : undefined;
    const lapse = entry ? Date.parse(message.createdAt) - Date.parse(entry.latest.createdAt) : 0;
    if (!entry || (lapse > DAY_MS && message.state !== "resolved" && !awaitsResolution(entry))) {
      entry = { id: message.id, messages: [], latest: message };
    }
    entry.messages.push(message);
    entry.latest = message;
    if (pages(message, topic)) entry.page = message;
    if (message.key && entry.page && message.state !== "resolved") open.set(message.key, entry);
    else if (message.key) open.delete(message.key);
    return entry;
  });
  return owners.filter((entry, index) => entry.latest === messages[index]).reverse();
}

/**
 * An acknowledgement covers the pages that came before it. A later page calls for another.
 * @param {Entry} entry
 * @param {(id: string) => Acknowledgement | undefined} acknowledgementOf Gives one that still waits no time.
 * @param {number} now
 * @returns {Incident | undefined} Nothing for an ordinary message.
 */
export function incidentOf(entry, acknowledgementOf, now) {
  const { messages, latest, page } = entry;
  const isResolved = latest.state === "resolved";
  const since = isResolved ? "" : (page ?? latest).createdAt;
  const acknowledgement = messages.flatMap(({ id, createdAt }) => {
    const found = acknowledgementOf(id);
    return found && (createdAt >= since || (!found.upToMessage && found.at >= since)) ? [found] : [];
  }).at(0);
  const isWaiting = acknowledgement?.at === "";
  if (isResolved) return { state: "resolved", isOpen: false, acknowledgement, isWaiting };
  if (acknowledgement) return { state: "acknowledged", isOpen: awaitsResolution(entry), acknowledgement, isWaiting };
  if (!page) return undefined;
  const isOpen = awaitsResolution(entry) || now - Date.parse(page.createdAt) < DAY_MS;
  return { state: isOpen ? "firing" : "unanswered", isOpen, isWaiting };
}
