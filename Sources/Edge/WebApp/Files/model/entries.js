/**
 * Puts the messages of each incident into one entry. The server says which those are.
 * @param {Message[]} messages Oldest first.
 * @param {Incident[]} incidents The topic's. One that began before an upgrade names a message that does not name it.
 * @returns {Entry[]} The entry with the latest message comes first.
 */
export function entriesOf(messages, incidents) {
  const incidentIds = new Map(incidents.map(({ messageId, id }) => [messageId, id]));
  /** @type {Map<string | undefined, Entry>} */
  const byIncident = new Map();
  const owners = messages.map((message) => {
    const incidentId = message.incidentId ?? incidentIds.get(message.id);
    const entry = byIncident.get(incidentId) ?? { id: message.id, messages: [], latest: message, incidentId };
    entry.messages.push(message);
    entry.latest = message;
    if (incidentId) byIncident.set(incidentId, entry);
    return entry;
  });
  return owners.filter((entry, index) => entry.latest === messages[index]).reverse();
}
