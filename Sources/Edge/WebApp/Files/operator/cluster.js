import { path } from "../data/api.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { confirm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, counted, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { remote } from "../ui/layout.js";
import { Activity } from "./activity.js";
import { healthOf, partitionsSection } from "./partitions.js";

const POLL_MS = 1000;
/** As the cluster's own watch has it. */
const CLOCK_LIMIT_MS = 5000;

/** @param {ClusterNode} node @returns {[string, "bad" | "warn" | "good" | "info"]} */
function stateOf({ up, answered, writable, incoming, outgoing, clockOffsetMilliseconds }) {
  if (!up) return ["Down", "bad"];
  if (!answered) return ["Not answering", "bad"];
  if (!writable) return ["Disk failing", "bad"];
  if (Math.abs(clockOffsetMilliseconds) > CLOCK_LIMIT_MS) return ["Clock off", "warn"];
  if (incoming + outgoing > 0) return [incoming > 0 ? `Copying ${incoming}` : `Handing over ${outgoing}`, "info"];
  return ["Up", "good"];
}

/** @param {ClusterStatus} status */
function verdict({ nodes, partitions, settled }) {
  const troubled = nodes.filter((node) => stateOf(node)[1] === "bad");
  const lost = partitions.filter((partition) => healthOf(partition) === "bad").length;
  const title = troubled.length > 0
    ? troubled.map((node) =>
      `${node.name}${node.writable || !node.answered ? " is" : ":"} ${stateOf(node)[0].toLowerCase()}`
    ).join(", ")
    : nodes.length === 1
    ? "The one node is up"
    : `All ${nodes.length} nodes are up`;
  const detail = lost > 0
    ? `No copy of ${counted(lost, "partition")} is within reach.`
    : troubled.length > 0
    ? "Every partition still has a copy within reach."
    : settled
    ? "Every partition is whole on all its replicas."
    : "Replicas are catching up.";
  const tone = troubled.length + lost > 0 ? "bad" : "good";
  return h(
    "div",
    { class: `attention ${tone}` },
    icon(tone === "good" ? "done" : "alert"),
    h("span", {}, h("strong", { role: "status" }, title), h("span", {}, detail)),
  );
}

/** @param {import("../data/api.js").Api} api @param {AbortSignal} signal */
export function clusterView(api, signal) {
  const activity = new Activity();
  let chosen = "";

  /** @param {string} name */
  function openRemoval(name) {
    const consequence = "Its partitions are copied to the other nodes. It can return only with an empty data folder.";
    confirm(
      `Remove ${name}?`,
      consequence,
      "Remove",
      () => api.send("DELETE", path`cluster/nodes/${name}`).then(view.reload),
    );
  }

  /** @param {ClusterNode} node @param {boolean} isLeaving */
  function nodeCard(node, isLeaving) {
    const { name, zone, address, answered } = node;
    const [state, tone] = isLeaving ? /** @type {const} */ (["Leaving", "info"]) : stateOf(node);
    /** @param {string} term @param {number} value */
    const fact = (term, value) => h("div", {}, h("dt", {}, term), h("dd", {}, answered ? number(value) : "–"));
    const highlight = () => {
      chosen = chosen === name ? "" : name;
      view.redraw();
    };
    return h(
      "section",
      { class: `card tile ${tone}`, "aria-label": name, "data-key": name },
      h(
        "div",
        { class: "tile-head" },
        h("h2", {}, name),
        badge(state, tone),
        !isLeaving && h("div", { class: "tools" }, [
          button(icon("map"), highlight, "quiet round", {
            "aria-label": `Show the partitions of ${name}`,
            title: "Show its partitions",
            "aria-pressed": `${chosen === name}`,
          }),
          iconButton("close", `Remove ${name}`, () => openRemoval(name)),
        ]),
      ),
      h("p", { class: "hint" }, [zone && `Zone ${zone}`, address].filter(Boolean).join(" · ")),
      h(
        "dl",
        { class: "facts numbers" },
        fact("Messages", node.messages),
        fact("Per second", activity.publishRate(node)),
        fact("Lag", node.lag),
        fact("Partitions", node.partitions),
      ),
    );
  }

  const view = remote(signal, async () => {
    /** @type {ClusterStatus} */
    const status = await api.get("cluster?partitions=true", { patience: 4000 });
    activity.add(status.nodes);
    return status;
  }, (status) => {
    const nodes = byName(status.nodes);
    return [
      verdict(status),
      h(
        "div",
        { class: "tiles" },
        nodes.map((node) => nodeCard(node, false)),
        status.leaving.map((node) => nodeCard(node, true)),
      ),
      h(
        "div",
        { class: "tiles large" },
        partitionsSection(status.partitions, chosen),
        activity.throughputSection(nodes),
        activity.pushesSection(nodes),
      ),
    ];
  }, POLL_MS);
  return view.element;
}
