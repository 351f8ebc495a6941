// A field's series as a chart, with a table of the same figures.

import { chart, figureTable, LINE_LIMIT, swatch } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { number, styles } from "../ui/format.js";
import { section } from "../ui/layout.js";

const GROUP_LIMIT = 50;
const GOOD_VALUES = ["ok", "true", "success", "up", "200"];
const percent = new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: 2 });

/** @typedef {{start: number, stop: number, step: number}} Range In milliseconds. */

/** @param {SeriesPoint[]} points @param {(point: SeriesPoint) => number | undefined} value */
function sum(points, value) {
  return points.reduce((total, point) => total + (value(point) ?? 0), 0);
}

/**
 * The value that means success, or else the commonest. Nothing for numbers.
 * @param {SeriesPoint[]} points
 */
function goodValue(points) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const [value, count] of points.flatMap(({ counts }) => Object.entries(counts ?? {}))) {
    totals.set(value, (totals.get(value) ?? 0) + count);
  }
  const values = [...totals].sort((left, right) => right[1] - left[1]).map(([value]) => value);
  return values.find((value) => GOOD_VALUES.includes(value.toLowerCase())) ?? values.at(0);
}

/**
 * How to draw and sum up a field of strings or booleans.
 * @param {string} good
 */
function shares(good) {
  /** @param {SeriesPoint[]} points */
  const share = (points) =>
    sum(points, ({ counts = {} }) => Object.hasOwn(counts, good) ? counts[good] : 0) /
    sum(points, ({ count }) => count);
  return {
    about: `The share of "${good}"`,
    headings: ["Overall", "Worst"],
    value: (/** @type {SeriesPoint} */ point) => share([point]),
    text: (/** @type {number} */ value) => percent.format(value),
    figures: (
      /** @type {SeriesPoint[]} */ points,
    ) => [share(points), Math.min(...points.map((point) => share([point])))],
    badness: (/** @type {SeriesPoint[]} */ points) => -share(points),
  };
}

/**
 * The same for numbers.
 * @type {ReturnType<typeof shares>}
 */
const amounts = {
  about: "The 95th percentile",
  headings: ["Mean", "Max"],
  value: ({ p95 }) => p95 ?? 0,
  text: number,
  figures: (points) => [
    sum(points, ({ mean = 0, count }) => mean * count) / sum(points, ({ count }) => count),
    Math.max(...points.map(({ max }) => max ?? 0)),
  ],
  badness: (points) => Math.max(...points.map(({ p95 }) => p95 ?? 0)),
};

/** @param {string} field @param {string} tag @param {Series[]} series @param {Range} range */
export function seriesSection(field, tag, series, range) {
  if (series.length === 0) {
    return section(field, {}, h("p", { class: "nothing" }, "Nothing was reported in this time."));
  }
  const good = goodValue(series.flatMap(({ points }) => points));
  const way = good === undefined ? amounts : shares(good);
  const groups = series.map(({ tags, points }) => ({ name: tags[tag] || (tag ? "(none)" : "All"), points }));
  // Where all fit, the order of names gives each the same colour in every chart.
  groups.sort((left, right) =>
    groups.length > LINE_LIMIT
      ? way.badness(right.points) - way.badness(left.points)
      : left.name.localeCompare(right.name)
  );
  const lines = groups.slice(0, LINE_LIMIT).map(({ name, points }) => ({
    name,
    points: points.map((point) => /** @type {[number, number]} */ ([Date.parse(point.time), way.value(point)])),
  }));
  const timeText = range.stop - range.start > 86_400_000 ? styles.date : styles.clock;
  const about = way.about + (groups.length > LINE_LIMIT ? `, of the worst ${LINE_LIMIT} of ${groups.length}` : "");
  return section(
    field,
    { about },
    chart(`${about} of ${field} over time`, lines, {
      ...range,
      valueText: way.text,
      timeText,
      isShare: good !== undefined,
    }),
    figureTable(
      [tag || "Series", ...way.headings, "Count"],
      groups.slice(0, GROUP_LIMIT).map(({ name, points }, index) => [
        [index < LINE_LIMIT && swatch(index), name],
        ...way.figures(points).map(way.text),
        number(sum(points, ({ count }) => count)),
      ]),
    ),
  );
}
