// Rates, worked out from the counters that each node keeps since its start.

import { chart, figureTable, LINE_LIMIT, swatch } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { section } from "../ui/layout.js";

const SHOWN_MS = 60_000;
/** @type {Record<string, string>} */
const OUTCOMES = {
  accepted: "Accepted",
  deferred: "To be tried again",
  unreachable: "Provider unreachable",
  misconfigured: "Credentials refused",
  refused: "Refused",
  gone: "Device gone",
};

/** The last minute of a cluster. */
export class Activity {
  /** @type {{at: number, nodes: ClusterNode[]}[]} */
  #samples = [];

  /** @param {ClusterNode[]} nodes */
  add(nodes) {
    const at = performance.now();
    this.#samples = [...this.#samples.filter((sample) => at - sample.at <= SHOWN_MS), { at, nodes }];
  }

  /**
   * How much a node's counter rose from each sample to the next. There is none where it was down or has restarted.
   * @param {string} name
   * @param {(node: ClusterNode) => number} counter
   */
  #rises(name, counter) {
    return this.#samples.slice(1).flatMap(({ at, nodes }, index) => {
      const earlier = this.#samples[index];
      const [from, to] = [earlier.nodes, nodes].map((all) => all.find((node) => node.name === name && node.answered));
      const rise = from && to ? counter(to) - counter(from) : -1;
      return rise < 0 ? [] : [{ at, rise, rate: rise / (at - earlier.at) * 1000 }];
    });
  }

  /**
   * Times, and the messages a second over the few samples up to each.
   * @param {string} name
   * @returns {[number, number][]}
   */
  #publishRates(name) {
    return this.#rises(name, ({ published }) => published).map(({ at }, index, rises) => {
      const recent = rises.slice(Math.max(0, index - 3), index + 1);
      return [at, recent.reduce((sum, { rate }) => sum + rate / recent.length, 0)];
    });
  }

  /** @param {ClusterNode} node */
  publishRate({ name }) {
    return this.#publishRates(name).at(-1)?.[1] ?? 0;
  }

  /** @param {ClusterNode[]} nodes */
  throughputSection(nodes) {
    const stop = this.#samples.at(-1)?.at ?? 0;
    const lines = nodes.slice(0, LINE_LIMIT).map(({ name }) => ({ name, points: this.#publishRates(name) }));
    /** @param {number} at */
    const timeText = (at) => at === stop ? "now" : `${Math.round((stop - at) / 1000)}s ago`;
    return section(
      "Throughput",
      { about: "Messages a second, by the node that they were sent to." },
      chart("Messages a second over the last minute", lines, {
        start: stop - SHOWN_MS,
        stop,
        step: 2000,
        valueText: number,
        timeText,
      }),
      h("ul", { class: "legend" }, lines.map(({ name }, index) => h("li", {}, swatch(index), name))),
    );
  }

  /** @param {ClusterNode[]} nodes */
  pushesSection(nodes) {
    const lines = Object.entries(OUTCOMES).map(([outcome, name]) => {
      /** @param {ClusterNode} node */
      const counter = ({ pushes }) => pushes[outcome] ?? 0;
      const recent = nodes.flatMap((node) => this.#rises(node.name, counter)).reduce((sum, { rise }) => sum + rise, 0);
      const tone = outcome === "accepted" ? "good" : outcome === "deferred" ? "warn" : "bad";
      const total = nodes.reduce((sum, node) => sum + counter(node), 0);
      return [[h("span", { class: `swatch ${total > 0 ? tone : "other"}` }), name], number(recent), number(total)];
    });
    return section(
      "Pushes",
      { about: "What providers answered the nodes that are up." },
      figureTable(["Outcome", "Last minute", "Since start"], lines),
    );
  }
}
