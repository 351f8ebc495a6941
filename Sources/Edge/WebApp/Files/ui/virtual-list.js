import { h, render } from "./dom.js";

/** How far beyond the screen rows are kept ready. */
const MARGIN_PX = 700;
const ESTIMATE_PX = 110;
const WITNESS_COUNT = 15;
const SETTLE_MS = 600;
/** Browsers cannot lay out much more. */
const HEIGHT_LIMIT_PX = 15_000_000;

/**
 * A list of any length and of rows of any height, of which only those near the screen are in the page.
 * @template {{id: string}} Item
 */
export class VirtualList {
  /**
   * Hears which items are on the screen.
   * @type {(items: Item[]) => void}
   */
  onShow = () => {};
  /** @type {Item[]} */
  #items = [];
  #heights = new Float64Array();
  /** @type {Map<string, number>} */
  #measured = new Map();
  #list = h("ol", { class: "virtual" });
  #draw;

  /**
   * @param {HTMLElement} scroller It gets the list as its first child.
   * @param {AbortSignal} signal
   * @param {(item: Item, before: Item | undefined) => import("./dom.js").Children} draw
   */
  constructor(scroller, signal, draw) {
    this.scroller = scroller;
    this.#draw = draw;
    scroller.prepend(this.#list);
    scroller.addEventListener("scroll", () => this.#layOut(false), { passive: true });
    const observer = new ResizeObserver(() => requestAnimationFrame(() => this.#layOut(false)));
    observer.observe(scroller);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  get isAtTop() {
    return this.scroller.scrollTop < 8;
  }

  /** @param {Item[]} items */
  show(items) {
    const before = this.#items.length > 0 ? this.#buttonTops() : undefined;
    if (items !== this.#items) this.#replaceItems(items);
    this.#layOut(true);
    // A tap that is under way when a button moves was meant for another.
    for (const [button, top] of before ? this.#buttonTops() : []) {
      if (Math.abs(top - (before?.get(button) ?? Infinity)) < 8) continue;
      button.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS);
    }
  }

  #buttonTops() {
    return new Map([...this.#list.querySelectorAll("button")].map((it) => [it, it.getBoundingClientRect().top]));
  }

  /**
   * Keeps the reader's place. Single rows may leap away, as an incident with news does, so the place is that of the
   * middle one of the first few on the screen, by how far they have moved.
   * @param {Item[]} items
   */
  #replaceItems(items) {
    const { scrollTop } = this.scroller;
    const first = this.#indexAt(scrollTop);
    const moves = this.#items.slice(first, first + WITNESS_COUNT)
      .map(({ id }, offset) => ({ from: first + offset, to: items.findIndex((item) => item.id === id) }))
      .filter(({ to }) => to >= 0);
    const middle = moves.map(({ from, to }) => to - from).sort((left, right) => left - right)[moves.length >> 1];
    const anchor = moves.find(({ from, to }) => to - from === middle);
    const top = this.#topOf(anchor?.from ?? 0);
    const estimate = Math.min(ESTIMATE_PX, HEIGHT_LIMIT_PX / items.length);
    this.#items = items;
    this.#heights = new Float64Array(items.map(({ id }) => this.#measured.get(id) ?? estimate));
    if (anchor) this.#hold(anchor.to, top, scrollTop);
  }

  /** @param {number} index */
  #topOf(index) {
    let top = 0;
    for (let row = 0; row < index; row += 1) top += this.#heights[row];
    return top;
  }

  /** @param {number} offset */
  #indexAt(offset) {
    let index = 0;
    for (let bottom = this.#heights[0]; bottom <= offset && index < this.#items.length - 1;) {
      bottom += this.#heights[++index];
    }
    return index;
  }

  /**
   * Scrolls by as much as a row has moved, unless the list is at its top.
   * @param {number} index
   * @param {number} formerTop
   * @param {number} scrollTop
   */
  #hold(index, formerTop, scrollTop) {
    const shift = this.#topOf(index) - formerTop;
    this.#list.style.height = `${this.#topOf(this.#items.length)}px`;
    if (!this.isAtTop && Math.abs(shift) >= 1) this.scroller.scrollTop = scrollTop + shift;
  }

  /**
   * @param {boolean} isStale Whether the rows in the page must be drawn again.
   * @returns {void}
   */
  #layOut(isStale) {
    const { scrollTop, clientHeight, scrollHeight } = this.scroller;
    if (clientHeight === 0) return;
    const present = new Map([...this.#list.children].map((row) => [row.getAttribute("data-key"), row]));
    const [first, last] = [this.#indexAt(scrollTop - MARGIN_PX), this.#indexAt(scrollTop + clientHeight + MARGIN_PX)];
    const index = this.#indexAt(scrollTop);
    const formerTop = this.#topOf(index);
    const rows = this.#items.slice(first, last + 1).map((item, offset) => {
      const place = { "data-key": item.id, "aria-posinset": first + offset + 1, "aria-setsize": this.#items.length };
      return (!isStale && present.get(item.id)) || h("li", place, this.#draw(item, this.#items[first + offset - 1]));
    });
    render(this.#list, rows);
    this.#list.style.paddingTop = `${this.#topOf(first)}px`;
    let hasChanged = false;
    for (const [offset, row] of [...this.#list.children].entries()) {
      const { height } = row.getBoundingClientRect();
      hasChanged ||= Math.abs(height - this.#heights[first + offset]) >= 1;
      this.#measured.set(this.#items[first + offset].id, this.#heights[first + offset] = height);
    }
    this.#hold(index, formerTop, scrollTop);
    if (scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1) this.scroller.scrollTop = HEIGHT_LIMIT_PX * 2;
    // Rows that were shorter than was guessed may have left a part of the screen empty.
    if (hasChanged) return this.#layOut(false);
    const top = this.scroller.scrollTop;
    this.onShow(this.#items.slice(this.#indexAt(top), this.#indexAt(top + clientHeight - 40) + 1));
  }
}
