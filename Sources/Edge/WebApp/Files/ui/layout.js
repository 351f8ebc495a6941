// The parts that pages are made of.

import { iconButton } from "./controls.js";
import { h, render } from "./dom.js";
import { icon } from "./icons.js";
import { reasonOf } from "./toasts.js";

/** @typedef {import("./dom.js").Children} Children */

/** @param {Children} title @param {Children} [tools] @param {string} [back] The address one level up. */
export function pageHead(title, tools, back) {
  return h(
    "div",
    { class: "page-head" },
    back && h("span", { class: back === "#/" ? "back narrow-only" : "back" }, iconButton("back", "Back", back)),
    h("h1", { dir: "auto" }, title),
    h("div", { class: "tools" }, tools),
  );
}

/** @param {HTMLElement} head @param {Children[]} content */
export function page(head, ...content) {
  const body = h("div", { class: "scroller", tabindex: 0 }, h("div", { class: "column" }, ...content));
  return h("div", { class: "page" }, head, body);
}

/**
 * The same, with room for tiles and charts.
 * @type {typeof page}
 */
export function widePage(head, ...content) {
  return h("div", { class: "page wide" }, page(head, ...content));
}

/** @param {string} title @param {{about?: string, tools?: Children}} head @param {Children[]} content */
export function section(title, { about, tools }, ...content) {
  return h(
    "section",
    { class: "card", "aria-label": title },
    h(
      "div",
      { class: "card-head" },
      h("div", {}, h("h2", {}, title), about && h("p", { class: "hint" }, about)),
      h("div", { class: "tools" }, tools),
    ),
    ...content,
  );
}

/** @param {string} key @param {Children} title @param {Children} detail @param {Children} [tools] */
export function row(key, title, detail, tools) {
  return h(
    "li",
    { class: "row", "data-key": key },
    h("div", { class: "row-text" }, h("div", { class: "row-title" }, title), h("div", { class: "hint" }, detail)),
    h("div", { class: "tools" }, tools),
  );
}

/**
 * A row that leads to another page.
 * @param {string} href
 * @param {Children} title
 * @param {Children} detail
 */
export function linkRow(href, title, detail) {
  const text = h(
    "div",
    { class: "row-text" },
    h("div", { class: "row-title" }, title),
    h("div", { class: "hint" }, detail),
  );
  return h("li", { "data-key": href }, h("a", { class: "row", href }, text, icon("forward")));
}

/** @param {HTMLElement[]} items @param {string} [whenEmpty] */
export function rows(items, whenEmpty) {
  return items.length > 0 ? h("ul", { class: "rows" }, items) : h("p", { class: "nothing" }, whenEmpty);
}

/** @param {import("./icons.js").IconName} symbol @param {string} title @param {Children[]} content */
export function emptyState(symbol, title, ...content) {
  return h("div", { class: "empty" }, h("span", { class: "emblem" }, icon(symbol)), h("h2", {}, title), ...content);
}

/**
 * Shows what only the server knows, and keeps it fresh. After a failure the last answer stays, marked as old.
 * @template Value
 * @param {AbortSignal} signal
 * @param {() => Promise<Value>} load
 * @param {(value: Value) => Children} draw
 * @param {number} [everyMs]
 * @returns {Remote}
 */
export function remote(signal, load, draw, everyMs = 15_000) {
  const failure = h("p", { class: "failure", role: "status" });
  const content = h("div", { class: "stack" }, h("p", { class: "nothing" }, "Loading…"));
  /** @type {{value: Value} | undefined} */
  let latest;
  let [timer, turn] = [0, 0];
  const redraw = () => latest && render(content, draw(latest.value));
  async function reload() {
    const own = ++turn;
    clearTimeout(timer);
    try {
      const value = document.hidden && latest ? latest.value : await load();
      if (own !== turn) return;
      latest = { value };
      render(failure);
      redraw();
    } catch (error) {
      if (own !== turn) return;
      render(failure, reasonOf(error), latest && " What is shown may be out of date.");
      if (!latest) render(content);
    }
    content.classList.toggle("stale", failure.hasChildNodes());
    if (!signal.aborted) timer = setTimeout(reload, failure.hasChildNodes() ? Math.min(everyMs, 3000) : everyMs);
  }
  signal.addEventListener("abort", () => clearTimeout(timer));
  document.addEventListener("visibilitychange", reload, { signal });
  reload();
  return { element: h("div", { class: "remote" }, failure, content), reload, redraw };
}
