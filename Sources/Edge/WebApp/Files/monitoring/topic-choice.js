import { nameOf } from "../ui/format.js";
import { input, select } from "../ui/forms.js";

/**
 * The fields that say which check or rule is meant. They are hidden for one that exists, since neither can change.
 * @param {import("../model/account.js").Account} account
 * @param {string} example A name.
 * @param {{name: string, topicId: string}} [existing]
 */
export function identityFields({ inbox }, example, existing) {
  const topics = inbox.topics.filter(({ role }) => role === "manager").map((topic) => [topic.id, nameOf(topic)]);
  if (topics.length === 0) throw new Error("Make a topic first, for its alarms to go to.");
  const name = input("Name", { required: true, placeholder: example, value: existing?.name });
  const topic = select(
    "Alarms go to",
    topics.sort((left, right) => left[1].localeCompare(right[1])),
    existing?.topicId,
  );
  for (const field of [name, topic]) field.show(!existing);
  return { name, topic };
}

/**
 * Saving would replace a namesake without a word.
 * @param {import("../data/api.js").Api} api
 * @param {string} route
 */
export async function refuseNamesake(api, route) {
  if (await api.has(route)) throw new Error("That topic has one of this name already.");
}
