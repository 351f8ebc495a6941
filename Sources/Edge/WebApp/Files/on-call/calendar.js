// Some weeks of shifts, by this device's clock.

import { now } from "../data/api.js";
import { LINE_LIMIT, swatch } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { addDays, byName, dayOf, styles, timeRange } from "../ui/format.js";

export const CALENDAR_DAYS = 28;

/** @typedef {{user?: Person, start: number, end: number}} Stretch A shift, or without a user a gap. */

/** @param {Shift[]} shifts @param {number} first @param {number} last @returns {Stretch[]} */
export function withGaps(shifts, first, last) {
  const stretches = [];
  let reached = first;
  for (const shift of shifts) {
    const start = Date.parse(shift.start);
    if (start > reached) stretches.push({ start: reached, end: start });
    reached = Date.parse(shift.end);
    stretches.push({ user: shift.user, start, end: reached });
  }
  if (reached < last) stretches.push({ start: reached, end: last });
  return stretches;
}

/**
 * @param {number} first The midnight at which the first week begins.
 * @param {Stretch[]} stretches
 * @param {Member[]} members Their order gives each the same colour in every schedule.
 * @param {(part: Stretch, whole: Stretch) => void} onTap
 */
export function calendar(first, stretches, members, onTap) {
  const time = now();
  const days = Array.from({ length: CALENDAR_DAYS }, (_, index) => addDays(first, index));
  const shown = stretches.filter(({ start }) => start < addDays(first, CALENDAR_DAYS));
  const people = new Map(shown.flatMap(({ user }) => user ? [[user.id, user.name]] : []));
  const legend = byName([...people].map(([id, name]) => ({ id, name })));
  const ids = [...new Set([...members.map(({ userId }) => userId), ...people.keys()])];
  const colourOf = (/** @type {string} */ id) => ids.indexOf(id) % LINE_LIMIT;

  /** @param {Stretch} whole @param {number} day */
  function chip(whole, day) {
    const { user } = whole;
    const part = { user, start: Math.max(whole.start, day), end: Math.min(whole.end, addDays(day, 1)) };
    const isPast = part.end <= time;
    // A gap that is over needs nobody's attention.
    if (isPast && !user) return undefined;
    const name = user?.name ?? "Gap";
    const label = `${name}, ${timeRange(part.start, part.end)}`;
    return h(
      "button",
      {
        type: "button",
        class: user ? `shift line-${colourOf(user.id)}` : "shift gap",
        "aria-label": label,
        "aria-current": part.start <= time && !isPast && "time",
        title: label,
        disabled: isPast,
        onclick: () => onTap(part, whole),
      },
      part.start > day && h("small", {}, styles.clock(part.start)),
      h("span", {}, name),
    );
  }

  const cells = days.map((day) => {
    const date = new Date(day).getDate();
    const within = shown.filter(({ start, end }) => start < addDays(day, 1) && end > day);
    return h(
      "li",
      { "data-key": day, "aria-current": day === dayOf(time) && "date" },
      h("span", { class: "date" }, date === 1 ? styles.date(day) : `${date}`),
      within.map((stretch) => chip(stretch, day)),
    );
  });
  const weekdays = days.slice(0, 7).map((day) => h("span", {}, styles.day(day)));
  return [
    h("div", { class: "weekdays", "aria-hidden": "true" }, weekdays),
    h("ol", { class: "calendar" }, cells),
    h("p", { class: "legend" }, legend.map(({ id, name }) => h("span", {}, swatch(colourOf(id)), name))),
  ];
}
