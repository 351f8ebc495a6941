import { h } from "./dom.js";
import { duration, localTime, parseDuration, PRIORITIES } from "./format.js";
import { reasonOf } from "./toasts.js";

/** @typedef {import("./dom.js").Children} Children */

let hintCount = 0;

/** A labelled input or list of choices. */
export class Field {
  /** @param {string} label @param {HTMLInputElement | HTMLSelectElement} control @param {string} [hint] */
  constructor(label, control, hint) {
    const [id, hintId] = [`field-${++hintCount}`, `hint-${hintCount}`];
    control.id = id;
    if (hint) control.setAttribute("aria-describedby", hintId);
    this.label = label;
    this.control = control;
    this.element = h(
      "div",
      { class: "field" },
      h("label", { for: id }, label),
      control,
      hint && h("p", { class: "hint", id: hintId }, hint),
    );
  }

  get text() {
    return this.control.value.trim();
  }

  /** Nothing when it is empty. */
  get seconds() {
    return parseDuration(this.text, this.label);
  }

  /** Nothing when it is empty. A comma that could part thousands or decimals is refused. */
  get number() {
    if (!this.text) return undefined;
    const value = Number(this.text.replace(/,(?=\d{1,2}$)|(?<=^0),/, "."));
    if (!Number.isFinite(value)) throw new Error(`${this.label}: give a number, such as 2, 0.5 or 1500.`);
    return value;
  }

  /**
   * Hides it, and leaves it out of the form's own checks.
   * @param {boolean} isShown
   */
  show(isShown) {
    this.element.hidden = this.control.disabled = !isShown;
  }
}

/** @param {string} label @param {import("./dom.js").Attributes & {hint?: string}} attributes */
export function input(label, { hint, ...attributes } = {}) {
  const defaults = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  return new Field(label, h("input", { ...defaults, ...attributes }), hint);
}

/** @param {string} label @param {number | undefined} seconds @param {Parameters<typeof input>[1]} [attributes] */
export function durationInput(label, seconds, attributes) {
  return input(label, { value: duration(seconds), ...attributes });
}

/** An input for a date and a time by this device's clock. */
class TimeField extends Field {
  /** @type {number | undefined} */
  #given;

  /** Nothing when it is empty. A time that was not edited stays exact, also in an hour that the clocks show twice. */
  get time() {
    if (this.#given !== undefined && this.text === localTime(this.#given)) return this.#given;
    return this.text ? new Date(this.text).getTime() : undefined;
  }

  set time(time) {
    this.#given = time;
    this.control.value = time === undefined ? "" : localTime(time);
  }
}

/** @param {string} label @param {number | undefined} time @param {Parameters<typeof input>[1]} attributes */
export function timeInput(label, time, { hint, ...attributes } = {}) {
  const field = new TimeField(label, h("input", { type: "datetime-local", ...attributes }), hint);
  field.time = time;
  return field;
}

/** @param {string} label @param {boolean} checked */
export function checkbox(label, checked) {
  const control = h("input", { type: "checkbox", checked });
  return { control, element: h("label", { class: "choice" }, control, label) };
}

/** @param {string} label @param {string[][]} choices Values and their texts. @param {string} [chosen] */
export function select(label, choices, chosen) {
  const options = choices.map(([value, text = value]) => h("option", { value, selected: value === chosen }, text));
  return new Field(label, h("select", {}, options));
}

/** @param {string} label @param {number} chosen */
export function prioritySelect(label, chosen) {
  return select(label, [5, 4, 3, 2, 1].map((level) => [`${level}`, `${level} · ${PRIORITIES[level]}`]), `${chosen}`);
}

/**
 * Fields side by side, where there is room.
 * @param {Field[]} fields
 */
export function fieldRow(...fields) {
  return h("div", { class: "field-row" }, fields.map(({ element }) => element));
}

/**
 * A form that shows what `submit` throws, and keeps what was typed.
 * @param {Children} content
 * @param {string} label The submit button's.
 * @param {() => Promise<unknown>} submit
 * @param {Children} [otherButtons]
 */
export function form(content, label, submit, otherButtons) {
  const failure = h("p", { class: "failure", role: "alert" });
  const control = h("button", { class: "button primary" }, label);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (control.hasAttribute("aria-busy")) return;
    control.setAttribute("aria-busy", "true");
    failure.textContent = "";
    try {
      await submit();
    } catch (error) {
      failure.textContent = reasonOf(error);
    }
    control.removeAttribute("aria-busy");
  }
  return h("form", { onsubmit }, content, failure, h("div", { class: "buttons" }, control, otherButtons));
}
