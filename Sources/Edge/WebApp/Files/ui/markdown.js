// The part of Markdown that alerts use. HTML stays text, and an image is a link, so that no sender learns who reads.

import { h } from "./dom.js";
import { linkified, outsideLink, webAddress } from "./links.js";

/** Deeper quotes, lists and emphasis stay as they were typed. */
const DEPTH_LIMIT = 6;

// Each run has a bound, so that the time stays proportional to the length of any text.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /`(?<code>[^`]{1,1000})`/,
    /!?\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2048})(?: "[^"]{0,200}")?\)/,
    /<(?<angled>https?:[^\s<>]{1,2048})>/,
    /(?<bare>\bhttps?:\/\/[^\s<>"*]{1,2048})/,
    /(?<pair>\*\*|~~|\b__)(?<strong>\S.{0,500}?)(?<=\S)\k<pair>(?!\*)/,
    /(?<mark>\*|\b_)(?<emphasis>[^\s*_].{0,500}?)(?<=\S)\k<mark>(?![a-z0-9])/,
  ].map(({ source }) => source).join("|"),
  "gi",
);
const FENCE = /^\s{0,3}(```|~~~)[^`]*$/;
const ITEM = /^( {0,16})([-*+]|\d{1,9}[.)]) /;
const QUOTE = /^ {0,3}> ?/;
const HEADING = /^#{1,6} /;
const RULE = /^(-{3,}|\*{3,}|_{3,})\s*$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[-:| ]+$/;

/** @param {string} text @param {number} depth @returns {(Node | string)[]} */
function inline(text, depth) {
  if (depth > DEPTH_LIMIT) return [text];
  /** @type {(Node | string)[]} */
  const parts = [];
  let end = 0;
  for (const { 0: whole, index = 0, groups = {} } of text.matchAll(INLINE)) {
    const { escaped, code, label, target, angled, bare, pair, strong, emphasis } = groups;
    const url = target || angled ? webAddress(target ?? angled) : undefined;
    parts.push(text.slice(end, index));
    end = index + whole.length;
    if (url) parts.push(outsideLink(url, label || url.href));
    else if (bare) parts.push(...linkified(bare));
    else if (code) parts.push(h("code", {}, code));
    else if (strong) parts.push(h(pair === "~~" ? "s" : "strong", {}, inline(strong, depth + 1)));
    else if (emphasis) parts.push(h("em", {}, inline(emphasis, depth + 1)));
    else parts.push(escaped ?? whole);
  }
  return [...parts, text.slice(end)];
}

/** @param {string[]} lines @param {number} depth */
function list(lines, depth) {
  const [, indent = "", marker = ""] = ITEM.exec(lines[0]) ?? [];
  /** @type {string[][]} */
  const items = [];
  for (const line of lines) {
    const start = ITEM.exec(line);
    if (start && start[1].length <= indent.length) items.push([line.slice(start[0].length)]);
    else items.at(-1)?.push(line.replace(/^ {1,2}/, ""));
  }
  const children = items.map((item) => h("li", {}, blocks(item, depth + 1)));
  return /\d/.test(marker) ? h("ol", { start: parseInt(marker) }, children) : h("ul", {}, children);
}

/** @param {string[]} lines @param {number} depth */
function table([head, , ...rows], depth) {
  /** @param {string} line @param {"th" | "td"} tag */
  const row = (line, tag) =>
    h("tr", {}, line.trim().replace(/^\||\|$/g, "").split("|").map((cell) => h(tag, {}, inline(cell.trim(), depth))));
  const body = h("tbody", {}, rows.map((line) => row(line, "td")));
  return h("table", { tabindex: 0 }, h("thead", {}, row(head, "th")), body);
}

/** @param {string[]} lines @param {number} depth @returns {HTMLElement[]} */
function blocks(lines, depth) {
  if (depth > DEPTH_LIMIT) return [h("p", {}, lines.join("\n"))];
  const elements = [];
  let next = 0;
  /**
   * Takes the next line, and those after it that belong to it.
   * @param {(line: string) => boolean} belongs
   */
  const take = (belongs) => {
    const start = next++;
    while (next < lines.length && belongs(lines[next])) next += 1;
    return lines.slice(start, next);
  };
  while (next < lines.length) {
    const line = lines[next];
    if (FENCE.test(line)) {
      elements.push(h("pre", {}, take((other) => !FENCE.test(other)).slice(1).join("\n")));
      next += 1;
    } else if (QUOTE.test(line)) {
      const quoted = take((other) => QUOTE.test(other)).map((other) => other.replace(QUOTE, ""));
      elements.push(h("blockquote", {}, blocks(quoted, depth + 1)));
    } else if (ITEM.test(line)) {
      elements.push(list(take((other) => ITEM.test(other) || other.startsWith("  ")), depth));
    } else if (line.includes("|") && TABLE_RULE.test(lines[next + 1] ?? "")) {
      elements.push(table(take((other) => other.includes("|")), depth));
    } else if (HEADING.test(line)) {
      elements.push(h("p", {}, h("strong", {}, inline(lines[next++].replace(HEADING, ""), depth))));
    } else if (RULE.test(line) || !line.trim()) {
      if (lines[next++].trim()) elements.push(h("hr"));
    } else {
      const text = take((other) => other.trim() !== "" && ![FENCE, QUOTE, ITEM, HEADING].some((it) => it.test(other)));
      elements.push(h("p", {}, inline(text.join("\n"), depth)));
    }
  }
  return elements;
}

/** @param {string} text */
export function markdown(text) {
  return blocks(text.split(/\r?\n/), 0);
}
