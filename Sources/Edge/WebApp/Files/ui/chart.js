import { h, svg } from "./dom.js";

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
