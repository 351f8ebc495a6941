import { h, render } from "./dom.js";

/** How far beyond the screen rows are kept ready. */
const MARGIN_PX = 700;
const ESTIMATE_PX = 110;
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
  /** The row at the top of the screen, and where it began at the last layout. It stays put when rows above change. */
  #anchor = { id: "", index: 0, top: 0 };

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
    if (items !== this.#items) {
      const estimate = Math.min(ESTIMATE_PX, HEIGHT_LIMIT_PX / items.length);
      const index = items.findIndex(({ id }) => id === this.#anchor.id);
      // An incident that has news moves to the top, and the reader is not to be taken along.
      const heir = this.#items[this.#anchor.index + 1]?.id;
      const heirIndex = items.findIndex(({ id }) => id === heir);
      this.#items = items;
      this.#heights = new Float64Array(items.map(({ id }) => this.#measured.get(id) ?? estimate));
      const found = heirIndex > 0 ? heirIndex - 1 : index;
      if (found >= 0) this.#holdAnchor(found, this.scroller.scrollTop);
    }
    this.#layOut(true);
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
   * Scrolls by as much as the anchor has moved.
   * @param {number} index
   * @param {number} scrollTop
   */
  #holdAnchor(index, scrollTop) {
    const top = this.#topOf(index);
    this.#list.style.height = `${this.#topOf(this.#items.length)}px`;
    if (!this.isAtTop && Math.abs(top - this.#anchor.top) >= 1) {
      this.scroller.scrollTop = scrollTop + top - this.#anchor.top;
    }
    this.#anchor = { id: this.#items[index]?.id ?? "", index, top };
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
    this.#anchor.top = this.#topOf(index);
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
    this.#holdAnchor(index, scrollTop);
    if (scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1) this.scroller.scrollTop = HEIGHT_LIMIT_PX * 2;
    // Rows that were shorter than was guessed may have left a part of the screen empty.
    if (hasChanged) return this.#layOut(false);
    const top = this.scroller.scrollTop;
    this.onShow(this.#items.slice(this.#indexAt(top), this.#indexAt(top + clientHeight - 40) + 1));
  }
}
