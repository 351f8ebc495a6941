import { h } from "./dom.js";

const LIMIT = 3;
const SHOWN_MS = 6000;

export const toasts = h("div", { class: "toasts", role: "status", "aria-atomic": "false" });

/**
 * Says something briefly, also to screen readers.
 * @param {import("./dom.js").Children} content
 * @param {{isError?: boolean, href?: string}} options
 */
export function toast(content, { isError = false, href } = {}) {
  // Everything outside an open dialog is dimmed, and hidden from screen readers.
  const host = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (toasts.parentNode !== host) host.append(toasts);
  const element = h(href ? "a" : "p", { class: isError ? "toast error" : "toast", href }, content);
  element.onclick = () => element.remove();
  toasts.append(element);
  if (toasts.childElementCount > LIMIT) toasts.firstElementChild?.remove();
  setTimeout(() => element.remove(), isError ? 2 * SHOWN_MS : SHOWN_MS);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : `${error}`;
}

/** @param {unknown} error */
export function report(error) {
  toast(reasonOf(error), { isError: true });
}
