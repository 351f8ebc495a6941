import { h } from "./dom.js";

/**
 * The only way from a sender's text to an `href`.
 * @param {string | undefined} text
 */
export function webAddress(text) {
  try {
    const url = new URL(text ?? "");
    return ["http:", "https:"].includes(url.protocol) ? url : undefined;
  } catch {
    return undefined;
  }
}

/** @param {URL} url @param {import("./dom.js").Children} label @param {string} [className] */
export function outsideLink(url, label, className) {
  return h(
    "a",
    { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer", class: className },
    label,
  );
}

/**
 * Plain text in which web addresses are links.
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function linkified(text) {
  return text.split(/(\bhttps?:\/\/[^\s<>"]{1,2048})/i).flatMap((part, index) => {
    // Punctuation after an address belongs to the sentence.
    const address = index % 2 ? part.replace(part.includes("(") ? /[.,:;!?']{1,8}$/ : /[.,:;!?')\]]{1,8}$/, "") : "";
    const url = address ? webAddress(address) : undefined;
    return url ? [outsideLink(url, address), part.slice(address.length)] : [part];
  });
}
