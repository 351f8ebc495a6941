import { h } from "../ui/dom.js";
import { section } from "../ui/layout.js";

/** @typedef {"good" | "warn" | "bad"} Health */

/** @type {Record<Health, string>} */
const MEANINGS = { good: "whole on every replica", warn: "short of a copy", bad: "out of reach" };

/** @param {ClusterPartition} partition @returns {Health} */
export function healthOf({ replicas, whole }) {
  return whole.length === 0 ? "bad" : replicas.every((name) => whole.includes(name)) ? "good" : "warn";
}

/** @param {ClusterPartition[]} partitions @param {string} chosen A node whose partitions stand out, if any. */
export function partitionsSection(partitions, chosen) {
  const legend = Object.entries(MEANINGS).map(([health, meaning]) => {
    return { health, text: `${partitions.filter((partition) => healthOf(partition) === health).length} ${meaning}` };
  });
  const cells = partitions.map((partition) => {
    const { number, replicas, whole } = partition;
    const places = replicas.map((name) => whole.includes(name) ? name : `${name} (missing)`).join(", ");
    const shade = chosen && !replicas.includes(chosen) ? "other" : healthOf(partition);
    return h("span", { class: shade, title: `Partition ${number}: ${places}` }, `${whole.length}`);
  });
  return section(
    "Partitions",
    { about: chosen ? `Those of ${chosen}.` : "Each square has its number of copies within reach." },
    h("div", { class: "partitions", role: "img", "aria-label": legend.map(({ text }) => text).join(", ") }, cells),
    h(
      "ul",
      { class: "legend" },
      legend.map(({ health, text }) => h("li", {}, h("span", { class: `swatch ${health}` }), text)),
    ),
  );
}
