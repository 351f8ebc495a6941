import { path } from "../data/api.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, duration, nameOf } from "../ui/format.js";
import { durationInput, fieldRow, input, prioritySelect, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { remote, row, rows, section } from "../ui/layout.js";
import { identityFields, refuseNamesake } from "./topic-choice.js";

const STATISTICS = [
  ["p95", "95th percentile"],
  ["mean", "Mean"],
  ["max", "Maximum"],
  ["min", "Minimum"],
  ["count", "Count"],
  ["share", "Share of values"],
  ["noData", "Silence"],
];
/** @type {Record<Rule["status"], [string, "bad" | "good" | "warn"]>} */
const STATUSES = {
  ok: ["OK", "good"],
  firing: ["Firing", "bad"],
  paused: ["Paused", "warn"],
  noData: ["No data", "warn"],
};

/**
 * Without the noise of binary fractions.
 * @param {number} value
 * @param {number} factor
 */
function scaled(value, factor) {
  return Number((value * factor).toPrecision(12));
}

/** @param {Rule} rule */
function sentence({ measurement, field, statistic, above, below, equals, notEquals, groupBy = [], forSeconds }) {
  const subject = `${measurement}.${field}`;
  const limit = above ?? below ?? 0;
  const side = above === undefined ? "below" : "above";
  const condition = statistic === "noData"
    ? `${subject} falls silent`
    : statistic === "share"
    ? `The share of ${subject} that is ${equals === undefined ? "not " : ""}"${equals ?? notEquals}" is ${side} ${
      scaled(limit, 100)
    }%`
    : `The ${statistic} of ${subject} is ${side} ${limit}`;
  return condition + (forSeconds ? ` for ${duration(forSeconds)}` : "") +
    (groupBy.length > 0 ? `, by ${groupBy.join(", ")}` : "");
}

/**
 * An input that offers what is in use, and takes anything.
 * @param {string} label
 * @param {string[]} known
 * @param {string} [value]
 */
function suggesting(label, known, value = known[0]) {
  const id = `known-${label.toLowerCase()}`;
  const field = input(label, { required: true, list: id, value });
  field.element.append(h("datalist", { id }, [...new Set(known)].map((name) => h("option", { value: name }))));
  return field;
}

/**
 * The fields for what is compared with what.
 * @param {Partial<Rule>} rule
 */
function conditionFields({ statistic: chosen, above, below, equals, notEquals }) {
  const statistic = select("Statistic", STATISTICS, chosen);
  const match = select(
    "Of values that",
    [["notEquals", "Are not"], ["equals", "Are"]],
    equals === undefined ? "notEquals" : "equals",
  );
  const value = input("Value", { required: true, value: equals ?? notEquals ?? "ok" });
  const side = select("Fires when", [["above", "Above"], ["below", "Below"]], below === undefined ? "above" : "below");
  const limit = above ?? below;
  const threshold = input("Threshold", { required: true, value: chosen === "share" ? undefined : limit });
  const percent = input("Percent", { required: true, value: chosen === "share" ? scaled(limit ?? 0, 100) : 5 });
  (statistic.control.onchange = () => {
    const [isShare, isSilence] = [statistic.text === "share", statistic.text === "noData"];
    for (const field of [match, value, percent]) field.show(isShare);
    side.show(!isSilence);
    threshold.show(!isShare && !isSilence);
  })();
  function read() {
    if (statistic.text === "noData") return { statistic: statistic.text };
    if (statistic.text !== "share") return { statistic: statistic.text, [side.text]: threshold.number };
    percent.control.value = percent.text.replace(/\s*%$/, "");
    return { statistic: statistic.text, [match.text]: value.text, [side.text]: scaled(percent.number ?? 0, 0.01) };
  }
  return { elements: [statistic.element, fieldRow(match, value), fieldRow(side, threshold, percent)], read };
}

/**
 * @param {import("../model/account.js").Account} account
 * @param {MeasurementOutline[]} outlines
 * @param {() => Promise<void>} onChange
 * @param {Rule} [rule]
 */
function openRule(account, outlines, onChange, rule) {
  const { name, topic } = identityFields(account, "slow-api", rule);
  const measurement = suggesting("Measurement", outlines.map((outline) => outline.name), rule?.measurement);
  const field = suggesting("Field", outlines.flatMap(({ fields }) => fields), rule?.field);
  const condition = conditionFields(rule ?? {});
  const tags = rule ? rule.groupBy?.join(", ") : outlines[0]?.tags.find((tag) => tag === "host");
  const groupBy = input("For each", { value: tags, placeholder: "host, path" });
  const window = durationInput("Over the last", rule?.windowSeconds, { placeholder: "5m" });
  const lasting = durationInput("Lasting for", rule?.forSeconds || undefined, { placeholder: "At once" });
  const priority = prioritySelect("Priority", rule?.priority ?? 4);
  const content = [
    fieldRow(name, topic),
    fieldRow(measurement, field),
    ...condition.elements,
    fieldRow(window, lasting),
    fieldRow(groupBy, priority),
  ];
  openForm(rule?.name ?? "New rule", content, "Save", async () => {
    const route = path`topics/${topic.text}/rules/${name.text}`;
    if (!rule) await refuseNamesake(account.api, route);
    await account.api.send("PUT", route, {
      measurement: measurement.text,
      field: field.text,
      ...condition.read(),
      groupBy: groupBy.text.split(",").map((tag) => tag.trim()).filter(Boolean),
      windowSeconds: window.seconds,
      forSeconds: lasting.seconds || undefined,
      priority: priority.number,
      // These are set through the API alone, and must outlast an edit here.
      where: rule?.where,
      minCount: rule?.minCount,
    });
    await onChange();
  });
}

/** @param {import("../main.js").Context} context @param {() => MeasurementOutline[]} outlines */
export function rulesSection({ account, signal }, outlines) {
  /** @param {Rule} rule */
  function ruleRow(rule) {
    const { name, topicId, firing, where = {} } = rule;
    const topic = account.inbox.topic(topicId);
    const filter = Object.entries(where).map(([tag, value]) => `${tag}=${value}`).join(", ");
    const remove = () => account.api.send("DELETE", path`topics/${topicId}/rules/${name}`).then(list.reload);
    return row(
      `${topicId} ${name}`,
      [name, badge(...STATUSES[rule.status])],
      [
        h("p", {}, sentence(rule), filter && `, where ${filter}`, topic && ` → ${nameOf(topic)}`),
        firing.some(Boolean) && h("p", {}, `Firing for ${firing.join("; ")}`),
      ],
      topic?.role === "manager" && [
        button("Edit", () => openRule(account, outlines(), list.reload, rule), "small", {
          "aria-label": `Edit ${name}`,
        }),
        iconButton(
          "close",
          `Delete ${name}`,
          () => confirm(`Delete ${name}?`, "It raises no more alarms.", "Delete", remove),
        ),
      ],
    );
  }
  /** @type {Remote} */
  const list = remote(
    signal,
    () => account.api.list("rules"),
    (rules) => rows(byName(rules).map(ruleRow), "None yet."),
    5000,
  );
  const tools = button([icon("plus"), "New rule"], () => openRule(account, outlines(), list.reload), "small");
  return section("Rules", { about: "Raise an alarm when a figure is out of bounds.", tools }, list.element);
}
