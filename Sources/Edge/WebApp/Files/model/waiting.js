// What the answers in the outbox are expected to do. The feed corrects it once they have been sent.

/** @param {Incident} incident @param {Answer} answer @returns {Partial<Incident>} */
function effectOf(incident, { action, messageId }) {
  if (incident.state === "resolved") return {};
  /** @type {Partial<Incident>} */
  const unanswered = { state: "open", acknowledgedBy: undefined, acknowledgedAt: undefined };
  if (action.name === "assign") return { ...unanswered, assignee: action.user };
  if (action.name === "unack") return unanswered;
  // Only the server knows whether an answer covers a message that came after it.
  if (messageId !== incident.messageId) return {};
  switch (action.name) {
    case "ack":
      return { state: "acknowledged", nextPageAt: null };
    case "snooze":
      return { state: "snoozed", snoozedUntil: new Date(action.until).toISOString(), nextPageAt: null };
    case "resolve":
      return { state: "resolved", nextPageAt: null };
    case "note":
      return {};
  }
}

/**
 * @param {Incident} incident
 * @param {Answer[]} answers Oldest first.
 * @returns {ShownIncident}
 */
export function withAnswers(incident, answers) {
  const shown = { ...incident, waiting: answers.map(({ action }) => action) };
  for (const answer of answers) Object.assign(shown, effectOf(shown, answer));
  return shown;
}
