// Searches as the server does, but on the device's own copy. Tests/Fixtures/search.json holds both to the same cases.

/** Further words of a query are ignored. */
const PHRASE_LIMIT = 64;

/** Letters that Unicode writes as a plainer letter and accents. Marks that spell a word, as in Thai, are elsewhere. */
const ACCENTED_LETTERS = /[\u00c0-\u052f\u0622-\u0626\u1e00-\u201f]/g;

/** Accents, and the optional vowel points of Hebrew and Arabic. */
const ACCENTS = /(?=\p{Mn})[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]/gu;

/**
 * Letters whose stroke Unicode does not count as an accent, the final sigma, and what keyboards put in unasked.
 * @type {Record<string, string>}
 */
// deno-fmt-ignore
const PLAIN_FORMS = {
  "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ς": "σ", "‘": "'", "’": "'", "“": '"', "”": '"', "„": '"',
  "‐": "-", "–": "-", "—": "-",
};

/** @type {WeakMap<Message, string>} */
const texts = new WeakMap();

/**
 * Without letter case, accents and invisible characters, and with one space for each run of spaces and controls.
 * @param {string} text
 */
export function searchForm(text) {
  const visible = text.replace(/\p{Default_Ignorable_Code_Point}/gu, "").normalize("NFKC");
  // JavaScript has no case folding. Going by way of capitals does the same, as from ẞ and ß to ss.
  const folded = visible.toLowerCase().toUpperCase().toLowerCase().normalize("NFKC");
  return folded.replace(ACCENTS, "").replace(ACCENTED_LETTERS, plainLetter).replace(/[\s\p{Cc}]+/gu, " ").trim();
}

/** @param {string} accented */
function plainLetter(accented) {
  const letter = accented.normalize("NFD").charAt(0);
  return PLAIN_FORMS[letter] ?? letter;
}

/**
 * The words of a query without the stars at their ends, and whatever stands between two quotes.
 * @param {string} query
 */
export function phrasesIn(query) {
  const parts = [...searchForm(query).matchAll(/"([^"]+)"|([^ ]+)/g)].slice(0, PHRASE_LIMIT);
  return parts.map(([, phrase, word]) => phrase ?? (word.replace(/^\*+|\*+$/g, "") || word));
}

/**
 * Every word and "quoted phrase" must occur in the title, the body or a tag.
 * @param {string} query
 * @returns {((message: Message) => boolean) | undefined} Nothing for an empty query.
 */
export function matcher(query) {
  const phrases = phrasesIn(query);
  if (phrases.length === 0) return undefined;
  return (message) => {
    const text = texts.get(message) ?? [message.title, message.body, ...message.tags].map(searchForm).join("\n");
    texts.set(message, text);
    return phrases.every((phrase) => text.includes(phrase));
  };
}
