import { h, svg } from "./dom.js";
import { number } from "./format.js";

/** As many as there are colours in the style sheet. */
export const LINE_LIMIT = 8;

/** @typedef {{name: string, points: [number, number][]}} Line Times in milliseconds, and values. */
/**
 * @typedef {object} Scales
 * @property {number} start
 * @property {number} stop
 * @property {number} step The time between two points. A line is broken where some are missing.
 * @property {(value: number) => string} valueText
 * @property {(time: number) => string} timeText
 * @property {boolean} [isShare] The axis then ends at 1, and need not begin at 0.
 */

/**
 * A round number at or above this one.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return value > 0 ? ([1, 2, 4, 6, 8, 10].find((factor) => factor * power >= value) ?? 10) * power : 0;
}

/** @param {number} index */
export function swatch(index) {
  return h("span", { class: `swatch line-${index}` });
}

/** @param {string} label @param {Line[]} lines @param {Scales} scales */
export function chart(label, lines, { start, stop, step, valueText, timeText, isShare }) {
  const values = lines.flatMap(({ points }) => points.map(([, value]) => value));
  const low = isShare ? 1 - Math.max(0.02, roundUp(1 - Math.min(1, ...values))) : 0 - roundUp(-Math.min(0, ...values));
  const high = isShare ? 1 : roundUp(Math.max(0, ...values)) || 1;
  /** @param {number} time */
  const x = (time) => (time - start) / (stop - start) * 1000;
  /** @type {Map<number, string[]>} */
  const notes = new Map();
  const paths = lines.map(({ name, points }, index) => {
    const d = points.map(([time, value], at) => {
      notes.set(time, [...notes.get(time) ?? [timeText(time)], `${name}: ${valueText(value)}`]);
      const place = `${x(time).toFixed(1)} ${((high - value) / (high - low) * 100).toFixed(1)}`;
      return at > 0 && time - points[at - 1][0] <= step * 1.5 ? `L${place}` : `M${place}h0`;
    });
    return svg("path", { class: `line line-${index}`, d: d.join("") });
  });
  const width = x(start + step);
  const columns = [...notes].map(([time, text]) =>
    svg("rect", { x: x(time) - width / 2, width, height: 100 }, svg("title", {}, text.join("\n")))
  );
  return h(
    "div",
    { class: "chart", role: "img", "aria-label": label },
    h("div", { class: "values" }, [high, (high + low) / 2, low].map((value) => h("span", {}, valueText(value)))),
    svg(
      "svg",
      { viewBox: "0 0 1000 100", preserveAspectRatio: "none" },
      svg("path", { class: "grid", d: "M0 0H1000M0 50H1000M0 100H1000" }),
      paths,
      columns,
    ),
    h("div", { class: "times" }, [start, (start + stop) / 2, stop].map((time) => h("span", {}, timeText(time)))),
  );
}

/**
 * Counts as stacked bars, with a legend.
 * @param {string} label
 * @param {string[]} parts What the values of each bar count.
 * @param {{name: string, values: number[]}[]} bars
 */
export function barChart(label, parts, bars) {
  const sum = (/** @type {number[]} */ values) => values.reduce((total, value) => total + value, 0);
  const high = Math.max(2, roundUp(Math.max(...bars.map(({ values }) => sum(values)))));
  const shapes = bars.map(({ name, values }, x) => {
    const note = [name, ...parts.map((part, index) => `${part}: ${number(values[index])}`)].join("\n");
    const pieces = values.map((height, index) =>
      svg("rect", {
        class: `bar line-${index}`,
        x: x + 0.15,
        width: 0.7,
        y: high - sum(values.slice(0, index + 1)),
        height,
      })
    );
    return svg("g", {}, pieces, svg("rect", { x, width: 1, height: high }, svg("title", {}, note)));
  });
  const named = bars.length <= 7 ? bars : [bars[0], bars[bars.length >> 1], bars[bars.length - 1]];
  const grid = [0, high / 2, high].map((y) => `M0 ${y}H${bars.length}`).join("");
  return [
    h(
      "div",
      { class: "chart", role: "img", "aria-label": label },
      h("div", { class: "values" }, [high, high / 2, 0].map((value) => h("span", {}, number(value)))),
      svg(
        "svg",
        { viewBox: `0 0 ${bars.length} ${high}`, preserveAspectRatio: "none" },
        svg("path", { d: grid }),
        shapes,
      ),
      h("div", { class: named === bars ? "times each" : "times" }, named.map(({ name }) => h("span", {}, name))),
    ),
    h("p", { class: "legend" }, parts.map((part, index) => h("span", {}, swatch(index), part))),
  ];
}

/** @param {string[]} headings @param {import("./dom.js").Children[][]} lines The first cell of each names it. */
export function figureTable(headings, lines) {
  return h(
    "table",
    { class: "figures" },
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h(
      "tbody",
      {},
      lines.map(([name, ...cells]) =>
        h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell)))
      ),
    ),
  );
}
