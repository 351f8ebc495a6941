// Searches as the server does, but on the device's own copy.

/** @type {WeakMap<Message, string>} */
const texts = new WeakMap();

/**
 * Without letter case, accents and runs of spaces.
 * @param {string} text
 */
function searchForm(text) {
  return text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase().toUpperCase().replace(/\s+/g, " ");
}

/**
 * Every word and "quoted phrase" must occur in the title, the body or a tag.
 * @param {string} query
 * @returns {((message: Message) => boolean) | undefined} Nothing for an empty query.
 */
export function matcher(query) {
  // Phones' keyboards curl the quotes.
  const parts = searchForm(query).replace(/[“”„]/g, '"').matchAll(/"([^"]+)"|(\S+)/g);
  const phrases = [...parts].map(([, phrase, word]) => phrase?.trim() ?? word.replace(/^"(?=.)|(?<=.)\*$/g, ""));
  if (phrases.length === 0) return undefined;
  return (message) => {
    const text = texts.get(message) ?? [message.title, message.body, ...message.tags].map(searchForm).join("\n");
    texts.set(message, text);
    return phrases.every((phrase) => text.includes(phrase));
  };
}
