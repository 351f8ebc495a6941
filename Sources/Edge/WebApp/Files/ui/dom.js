// All markup is built here, from elements and text nodes. No string is ever parsed as HTML.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Child | Child[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const HANDLERS = /** @type {const} */ (["onclick", "onchange", "oninput"]);

/** @param {Children[]} children @returns {Node[]} */
function nodes(children) {
  return children.flat().flatMap((child) => typeof child === "string" ? child ? new Text(child) : [] : child || []);
}

/**
 * @template {HTMLElement | SVGElement} Built
 * @param {Built} element
 * @param {Attributes} attributes A name that begins with `on` is a handler, and one with `--` a custom property.
 * @param {Children[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (name.startsWith("on")) Object.assign(element, { [name]: value });
    else if (name.startsWith("--")) element.style.setProperty(name, `${value}`);
    else element.setAttribute(name, value === true ? "" : `${value}`);
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Children[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Children[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/** @param {Node} old @param {Node} wanted */
function patch(old, wanted) {
  if (!(old instanceof HTMLElement || old instanceof SVGElement)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  const model = /** @type {HTMLElement} */ (wanted);
  for (const name of old.getAttributeNames()) {
    if (!model.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = model.style.cssText;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Object.assign(old, { [name]: model[name] });
  render(old, [...model.childNodes]);
}

/**
 * Makes a parent's children look like new ones, keeping the old nodes where it can. So a live update takes neither the
 * focus nor a selection away. An element with `data-key` only ever stands for one with the same key.
 * @param {Element} parent
 * @param {Children[]} children
 */
export function render(parent, ...children) {
  const hadFocus = parent.contains(document.activeElement);
  const old = [...parent.childNodes];
  const keyed = new Map(old.map((node) => [keyOf(node), node]));
  const unkeyed = old.filter((node) => keyOf(node) === null);
  const kept = nodes(children).map((node) => {
    const match = keyOf(node) === null ? unkeyed.shift() : keyed.get(keyOf(node));
    keyed.delete(keyOf(node));
    if (match?.nodeName !== node.nodeName) return node;
    if (match !== node) patch(match, node);
    return match;
  });
  const wanted = new Set(kept);
  for (const node of old) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  if (hadFocus && !parent.contains(document.activeElement)) {
    /** @type {HTMLElement | null} */ (parent.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
}

/**
 * Text for screen readers alone.
 * @param {string} text
 */
export function spoken(text) {
  return h("span", { class: "spoken" }, text);
}
