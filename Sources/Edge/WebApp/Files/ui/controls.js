import { h } from "./dom.js";
import { icon } from "./icons.js";
import { report, toast } from "./toasts.js";

/** @typedef {import("./dom.js").Children} Children */
/** @typedef {import("./icons.js").IconName} IconName */

const DOWNLOAD_MS = 120_000;

/** @type {WeakSet<Element>} */
const busy = new WeakSet();

/**
 * A click handler that runs once at a time, and shows what it throws.
 * @param {() => unknown} work
 */
function action(work) {
  return async (/** @type {Event} */ event) => {
    const target = /** @type {Element} */ (event.currentTarget);
    if (busy.has(target)) return;
    busy.add(target);
    target.setAttribute("aria-busy", "true");
    try {
      await work();
    } catch (error) {
      report(error);
    }
    busy.delete(target);
    target.removeAttribute("aria-busy");
  };
}

/**
 * @param {Children} label
 * @param {() => unknown} work
 * @param {string} [kind] Classes, such as `primary`, `danger`, `quiet` and `small`.
 * @param {import("./dom.js").Attributes} [attributes]
 */
export function button(label, work, kind = "", attributes = {}) {
  return h("button", { type: "button", class: `button ${kind}`, onclick: action(work), ...attributes }, label);
}

/** @param {IconName} name @param {string} label @param {(() => unknown) | string} target Work, or an address. */
export function iconButton(name, label, target) {
  const attributes = { "aria-label": label, title: label };
  return typeof target === "string"
    ? h("a", { class: "button quiet round", href: target, ...attributes }, icon(name))
    : button(icon(name), target, "quiet round", attributes);
}

/** @param {string} label @param {boolean} isOn @param {(isOn: boolean) => unknown} work */
export function toggle(label, isOn, work) {
  const attributes = { role: "switch", "aria-checked": `${isOn}`, "aria-label": label };
  return h("button", { type: "button", class: "switch", onclick: action(() => work(!isOn)), ...attributes });
}

/**
 * One choice among a few.
 * @template {string} Value
 * @param {string} label
 * @param {[Value, string][]} choices
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
export function segments(label, choices, chosen, choose) {
  return h(
    "div",
    { class: "segments", role: "group", "aria-label": label },
    choices.map(([value, text]) =>
      h("button", { type: "button", "aria-pressed": `${value === chosen}`, onclick: () => choose(value) }, text)
    ),
  );
}

/**
 * The same for a choice among pages.
 * @param {string} label
 * @param {string[][]} links Addresses and their texts.
 * @param {string} current
 */
export function linkSegments(label, links, current) {
  const items = links.map(([href, text]) => h("a", { href, "aria-current": href === current && "page" }, text));
  return h("nav", { class: "segments", "aria-label": label }, items);
}

/**
 * A choice of what a page shows, which counts at once.
 * @param {string} label
 * @param {string[][]} choices Values and their texts.
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function picker(label, choices, chosen, choose) {
  const options = choices.map(([value, text = value]) =>
    h("option", { value, selected: value === chosen, "data-key": value }, text)
  );
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => choose(target.value);
  return h("label", { class: "picker" }, label, h("select", { onchange }, options));
}

/** @param {Blob} content @param {string} name */
export function download(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  // Safari reads it only after the user has agreed to the download.
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

/** @param {Children} text @param {"bad" | "warn" | "good" | "info" | ""} [tone] */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {string} text */
export async function copy(text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // Plain HTTP has no clipboard API.
    const holder = h("textarea", { class: "spoken" }, text);
    (document.activeElement?.closest("dialog") ?? document.body).append(holder);
    holder.select();
    const isCopied = document.execCommand("copy");
    holder.remove();
    if (!isCopied) throw new Error("This browser does not allow copying. Select the text instead.");
  }
  toast("Copied.");
}

/**
 * Text for a terminal, with a button that copies it.
 * @param {string} text
 * @param {string} label
 */
export function snippet(text, label) {
  return h("div", { class: "snippet" }, h("pre", {}, text), iconButton("copy", `Copy ${label}`, () => copy(text)));
}
