// The figures of a period, for the weekly review.

import { now } from "../data/api.js";
import { barChart, figureTable } from "../ui/chart.js";
import { button, download, picker } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { addDays, byName, dayOf, deviceZone, duration, number, styles, weekOf } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { emptyState, pageHead, remote, section, widePage } from "../ui/layout.js";
import { reviewTabs } from "./tabs.js";

/** A report reads many events, so it is seldom made anew unasked. */
const REFRESH_MS = 300_000;
const PATIENCE_MS = 120_000;

/** @param {number} offset @returns {number} The midnight at which a month begins, counted from this one. */
function month(offset) {
  const today = new Date(now());
  return new Date(today.getFullYear(), today.getMonth() + offset).getTime();
}

/**
 * Each gives its start, and its end unless that is now.
 * @type {Record<string, () => number[]>}
 */
const PERIODS = {
  "Last 7 days": () => [addDays(dayOf(now()), -6)],
  "Last 30 days": () => [addDays(dayOf(now()), -29)],
  "Last 90 days": () => [addDays(dayOf(now()), -89)],
  "Last week": () => [addDays(weekOf(now()), -7), weekOf(now())],
  "Last month": () => [month(-1), month(0)],
};

/** @typedef {(table: string) => HTMLElement} CsvButton */

/** @param {number | undefined} seconds */
function length(seconds) {
  return seconds === undefined ? "–" : duration(seconds).split(" ").slice(0, 2).join(" ");
}

/** @param {PeriodReport} report */
function totals({ totals: figures, night }) {
  const { incidents, unanswered, pages, nightPages, timeToAcknowledge, timeToResolve } = figures;
  /** @param {string} name @param {string} value @param {string} note */
  const fact = (name, value, note) =>
    h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, value), h("dd", { class: "hint" }, note));
  /** @param {string} name @param {ReportTimes | undefined} times */
  const median = (name, times) =>
    fact(
      name,
      length(times?.medianSeconds),
      times ? `The median. 90% took up to ${length(times.p90Seconds)}` : "None yet",
    );
  return h(
    "dl",
    { class: "totals" },
    fact("Incidents", number(incidents), `${number(unanswered)} went unanswered`),
    fact("Pages", number(pages), `${number(nightPages)} at night, from ${night.replace("-", " to ")}`),
    median("To acknowledge", timeToAcknowledge),
    median("To resolve", timeToResolve),
  );
}

/** @param {PeriodReport} report @param {CsvButton} csv */
function charts({ days }, csv) {
  const style = days.length <= 7 ? styles.day : styles.date;
  /** @param {string} title @param {string[]} names @param {(figures: ReportFigures) => number[]} values */
  function daily(title, names, values) {
    const bars = days.map(({ date, figures }) => ({ name: style(`${date}T12:00`), values: values(figures) }));
    return section(title, { tools: csv("days") }, barChart(title, names, bars));
  }
  return [
    daily("Incidents by day", ["Acknowledged", "Not acknowledged"], (day) => [
      day.acknowledged,
      day.incidents - day.acknowledged,
    ]),
    daily("Pages by day", ["By day", "At night"], (day) => [day.pages - day.nightPages, day.nightPages]),
  ];
}

/** @param {PeriodReport} report @param {CsvButton} csv */
function tables({ topics, people, keys, unnamedPages }, csv) {
  /** @param {string[]} headings @param {import("../ui/dom.js").Children[][]} lines */
  const table = (headings, lines) =>
    lines.length > 0 ? figureTable(headings, lines) : h("p", { class: "nothing" }, "None in this period.");
  const topicLines = topics.map(({ name, figures }) => [
    name,
    number(figures.incidents),
    length(figures.timeToAcknowledge?.medianSeconds),
    length(figures.timeToResolve?.medianSeconds),
  ]);
  const peopleLines = people.map(({ name, pages, nightPages, acknowledged }) => [
    name,
    ...[pages, nightPages, acknowledged].map(number),
  ]);
  const keyLines = keys.map(({ key, title, topicName, incidents, messages }) => [
    [h("bdi", {}, title || key), h("p", { class: "hint" }, `${topicName} · ${key}`)],
    ...[incidents, messages].map(number),
  ]);
  const unnamed = unnamedPages > 0 ? `${number(unnamedPages)} more pages went to further subscribers.` : undefined;
  return [
    section(
      "Topics",
      { about: "With the median times to acknowledge and to resolve.", tools: csv("topics") },
      table(["Topic", "Incidents", "To ack", "To resolve"], topicLines),
    ),
    section(
      "People",
      { about: unnamed, tools: csv("people") },
      table(["Person", "Pages", "At night", "Answered"], peopleLines),
    ),
    section("Noisiest keys", { tools: csv("keys") }, table(["Key", "Incidents", "Messages"], keyLines)),
  ];
}

/** @param {PeriodReport} report */
function omissions({ complete, topics }) {
  const lines = topics.flatMap(({ name, keptSince, readUntil }) => [
    keptSince && `${name} keeps nothing from before ${styles.date(keptSince)}.`,
    readUntil && `${name} is counted only until ${styles.date(readUntil)}. Choose a shorter period.`,
  ]).filter(Boolean);
  return !complete && h("p", { class: "attention warn" }, ["Some figures are too low.", ...lines].join(" "));
}

/** @param {import("../main.js").Context} context @param {string} [teamId] */
export function reportPage({ account: { api }, signal }, teamId = "") {
  let period = Object.keys(PERIODS)[0];

  /** @param {Record<string, string>} query */
  const routeFor = (query) =>
    `reports?${new URLSearchParams({ timeZone: deviceZone(), ...teamId && { team: teamId }, ...query })}`;

  /** @returns {Promise<[Team[], PeriodReport]>} */
  function load() {
    const [start, end] = PERIODS[period]().map((time) => new Date(time).toISOString());
    return Promise.all([api.list("teams"), api.get(routeFor({ start, ...end && { end } }), { patience: PATIENCE_MS })]);
  }

  /** @param {PeriodReport} report @param {string} table */
  async function save({ start, end, days }, table) {
    const route = routeFor({ start, end, format: "csv", table });
    const { response } = await api.open("GET", route, undefined, { patience: PATIENCE_MS });
    download(await response.blob(), `tocsin-${table}-${days[0].date}.csv`);
  }

  /** @param {string} chosen */
  function choose(chosen) {
    period = chosen;
    view.reload();
  }

  const view = remote(signal, load, ([teams, report]) => {
    const owners = [["", "All your topics"], ...byName(teams).map(({ id, name }) => [id, name])];
    /** @type {CsvButton} */
    const csv = (table) =>
      button([icon("download"), "CSV"], () => save(report, table), "small", { "aria-label": `CSV of ${table}` });
    const isEmpty = report.totals.incidents === 0 && report.totals.pages === 0;
    const parts = isEmpty
      ? [emptyState("done", "A quiet time", h("p", {}, "No incident was opened in this period."))]
      : [
        totals(report),
        h("div", { class: "tiles large" }, charts(report, csv), tables(report, csv)),
      ];
    return [
      h(
        "div",
        { class: "pickers" },
        picker("Period", Object.keys(PERIODS).map((name) => [name]), period, choose),
        teams.length > 0 && picker("Of", owners, teamId, (id) => location.hash = `#/reports/${id}`),
      ),
      omissions(report),
      ...parts,
    ];
  }, REFRESH_MS);
  return widePage(pageHead("Review", reviewTabs("reports")), view.element);
}
