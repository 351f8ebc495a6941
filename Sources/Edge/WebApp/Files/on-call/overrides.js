import { now, path } from "../data/api.js";
import { button, segments } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { byName, timeRange } from "../ui/format.js";
import { select, timeInput } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { row, rows, section } from "../ui/layout.js";

const HOUR_MS = 3_600_000;

/** @typedef {import("./schedule.js").ScheduleState} ScheduleState */
/** @typedef {import("./calendar.js").Stretch} Stretch */

/** @param {ScheduleState} state */
function routeOf({ team, schedule }) {
  return path`teams/${team.id}/schedules/${schedule.name}/overrides`;
}

/**
 * The form is filled in so that one more tap covers what was tapped.
 * @param {ScheduleState} state
 * @param {Stretch} part What is to be covered.
 * @param {Stretch} [whole] The shift or gap that it is one day of.
 */
export function openOverride(state, part, whole = part) {
  const { api, ownId, members, onChange } = state;
  const choices = byName(members).map(({ userId, name, reachable }) => [
    userId,
    `${name}${userId === ownId ? " (you)" : ""}${reachable ? "" : " · unreachable"}`,
  ]);
  // Somebody who taps their own shift wants to hand it over.
  const other = members.find(({ userId, reachable }) => userId !== ownId && reachable) ??
    members.find(({ userId }) => userId !== ownId);
  const user = select("Who takes it", choices, part.user?.id === ownId ? other?.userId : ownId);
  const start = timeInput("From", undefined, { required: true });
  const end = timeInput("Until", undefined, { required: true });
  const extent = h("div", { class: "buttons" });
  /** @param {"day" | "whole"} choice */
  function choose(choice) {
    const stretch = choice === "day" ? part : whole;
    start.time = Math.max(stretch.start, now());
    end.time = stretch.end;
    const wholeLabel = whole.user ? "The whole shift" : "The whole gap";
    render(extent, segments("Extent", [["day", "This day"], ["whole", wholeLabel]], choice, choose));
  }
  choose("day");
  extent.hidden = whole.end === part.end && Math.max(whole.start, now()) >= part.start;
  const about = part.user && h("p", {}, `In place of ${part.user.name}. Both are told.`);
  const content = [about, user.element, extent, h("div", { class: "period" }, start.element, end.element)];
  openForm("Override", content, "Override", async () => {
    const [from = 0, until = 0] = [start.time, end.time];
    if (until <= Math.max(from, now())) throw new Error("Until: give a time in the future, and after the start.");
    await api.send("POST", routeOf(state), {
      user: user.text,
      start: from > now() ? new Date(from).toISOString() : undefined,
      end: new Date(until).toISOString(),
    });
    await onChange();
  });
}

/** @param {ScheduleState} state */
export function overridesSection(state) {
  const items = state.overrides.map(({ id, user, start, end, createdBy }) => {
    const period = timeRange(start, end);
    const remove = () => state.api.send("DELETE", `${routeOf(state)}/${path`${id}`}`).then(state.onChange);
    const consequence = "The time goes back to whoever had it before.";
    return row(
      id,
      user.name,
      `${period} · made by ${createdBy.name}`,
      button("Remove", () => confirm("Remove this override?", consequence, "Remove", remove), "small", {
        "aria-label": `Remove the override for ${user.name}, ${period}`,
      }),
    );
  });
  const open = () => openOverride(state, { start: now(), end: (Math.ceil(now() / HOUR_MS) + 2) * HOUR_MS });
  const tools = button([icon("plus"), "New override"], open, "small");
  return section("Overrides", { tools }, rows(items, "None is planned."));
}
