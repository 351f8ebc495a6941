import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { form } from "./forms.js";
import { toasts } from "./toasts.js";

/** @typedef {import("./dom.js").Children} Children */

/**
 * A modal sheet, which is gone once it is closed.
 * @param {string} title
 * @param {Children} content
 */
export function openSheet(title, content) {
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("div", { class: "sheet-head" }, h("h2", {}, title), iconButton("close", "Close", () => dialog.close())),
    h("div", { class: "sheet-body", tabindex: 0 }, content),
  );
  dialog.addEventListener("close", () => {
    if (dialog.contains(toasts)) document.body.append(toasts);
    dialog.remove();
  });
  // A slip of the finger must not lose what was typed, or a secret that is shown once.
  dialog.onpointerdown = (event) =>
    event.target === dialog && !dialog.querySelector("form, .snippet") && dialog.close();
  document.body.append(dialog);
  dialog.showModal();
  /** @type {HTMLElement | null} */ (dialog.querySelector("[autofocus], input:enabled, select:enabled"))?.focus();
  return dialog;
}

/**
 * A sheet with a form. It closes when `submit` succeeds, unless that returns something to show in the form's place.
 * @param {string} title
 * @param {Children} content
 * @param {string} label
 * @param {() => Promise<HTMLElement | void>} submit
 * @param {{label: string, work: () => Promise<unknown>}} [removal] Deletes what the form edits.
 */
export function openForm(title, content, label, submit, removal) {
  const remove = removal && button(removal.label, () => removal.work().then(() => dialog.close()), "danger");
  const element = form(content, label, async () => {
    const outcome = await submit();
    if (!outcome) return dialog.close();
    element.parentElement?.focus();
    element.replaceWith(outcome);
  }, remove);
  const dialog = openSheet(title, element);
}

/**
 * Asks before doing what cannot be undone.
 * @param {string} title
 * @param {string} consequence
 * @param {string} label
 * @param {() => Promise<unknown>} work
 */
export function confirm(title, consequence, label, work) {
  const cancel = button("Cancel", () => dialog.close());
  const element = form(h("p", {}, consequence), label, () => work().then(() => dialog.close()), cancel);
  element.classList.add("destructive");
  const dialog = openSheet(title, element);
  cancel.focus();
}
