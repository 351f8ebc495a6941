import { matcher } from "../model/search.js";
import { button } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { dayName, dayOf } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { report } from "../ui/toasts.js";
import { VirtualList } from "../ui/virtual-list.js";
import { entryCard } from "./entry.js";

/** A message counts as read once it has been on the screen this long. */
const READ_MS = 700;

/** @typedef {Entry & {match?: Message}} Row */

/**
 * The entries with a message that matches, each showing the latest such.
 * @param {Entry[]} entries
 * @param {string} query
 */
export function search(entries, query) {
  const matches = matcher(query);
  return !matches ? entries : entries.flatMap((entry) => {
    const match = entry.messages.filter(matches).at(-1);
    return match ? [{ ...entry, match }] : [];
  });
}

/** @param {string} label @param {() => void} onInput */
export function searchBox(label, onInput) {
  const control = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: onInput });
  return { control, element: h("div", { class: "search" }, icon("search"), control) };
}

/** A live, endless list of cards, which marks what the user has seen as read. */
export class EntryList {
  #account;
  #list;
  #end = h("div", { class: "list-end" });
  #jump = button([icon("up"), "New messages"], () => this.scrollToTop(), "primary jump", { hidden: true });
  /**
   * What was unread when it came into view, and stays marked for this visit.
   * @type {Set<string>}
   */
  #fresh = new Set();
  /**
   * Those on the screen, and since when.
   * @type {Map<string, {row: Row, since: number}>}
   */
  #onScreen = new Map();
  #newest = "";

  /**
   * @param {import("../main.js").Context} context
   * @param {{base: string, namesTopics?: boolean}} options A list that names topics has no headings for days.
   */
  constructor({ account, signal }, { base, namesTopics }) {
    this.#account = account;
    const scroller = h(
      "div",
      { class: "scroller feed", tabindex: 0, role: "region", "aria-label": "Messages" },
      this.#end,
    );
    /** @type {VirtualList<Row>} */
    const list = new VirtualList(scroller, signal, (/** @type {Row} */ row, before) => {
      const startsDay = !before || dayOf(before.latest.createdAt) !== dayOf(row.latest.createdAt);
      const topic = namesTopics ? account.inbox.topic(row.latest.topicId) : undefined;
      return [
        startsDay && !namesTopics && h("h2", { class: "day" }, dayName(row.latest.createdAt)),
        entryCard(account, row, { shown: row.match, base, topic, isNew: this.isNew(row) }),
      ];
    });
    list.onShow = (rows) => this.#noteShown(rows);
    this.#list = list;
    const timer = setInterval(() => this.#markSeen(), READ_MS / 2);
    signal.addEventListener("abort", () => clearInterval(timer));
    this.element = h("div", { class: "feed-frame" }, this.#jump, scroller);
  }

  /** @param {Entry} entry */
  isNew({ id, messages }) {
    return this.#fresh.has(id) || messages.some((message) => !this.#account.inbox.isRead(message));
  }

  scrollToTop() {
    this.#list.scroller.scrollTop = 0;
  }

  /** @param {Row[]} rows @param {import("../ui/dom.js").Children} end What follows the last row. */
  show(rows, end) {
    const newest = rows[0]?.latest.createdAt ?? "";
    if (newest > this.#newest && !this.#list.isAtTop) this.#jump.hidden = false;
    this.#newest = newest;
    render(this.#end, end);
    this.#list.show(rows);
  }

  /** @param {Row[]} rows */
  #noteShown(rows) {
    if (this.#list.isAtTop) this.#jump.hidden = true;
    this.#onScreen = new Map(rows.map((row) => {
      return [row.latest.id, { row, since: this.#onScreen.get(row.latest.id)?.since ?? performance.now() }];
    }));
  }

  #markSeen() {
    const isWatched = !document.hidden && document.hasFocus() && this.element.offsetParent !== null;
    if (!isWatched || document.querySelector("dialog[open]")) return;
    const seen = [...this.#onScreen.values()].filter(({ since }) => performance.now() - since >= READ_MS);
    for (const { row } of seen) if (this.isNew(row)) this.#fresh.add(row.id);
    this.#account.markRead(seen.flatMap(({ row }) => row.messages)).catch(report);
  }
}
