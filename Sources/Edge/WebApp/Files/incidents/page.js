// The incidents of all topics.

import { welcome } from "../topics/welcome.js";
import { button } from "../ui/controls.js";
import { confirm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { counted, nameOf, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { emptyState, pageHead } from "../ui/layout.js";
import { VirtualList } from "../ui/virtual-list.js";
import { actionButton } from "./actions.js";
import { incidentCard } from "./card.js";
import { STATES } from "./status.js";

const STATE_ORDER = Object.keys(STATES);

/**
 * What needs somebody comes first, and within a state the more urgent and then the newer. Those that have ended go by
 * their end alone.
 * @param {Incident} left
 * @param {Incident} right
 */
function byNeed(left, right) {
  const byState = STATE_ORDER.indexOf(left.state) - STATE_ORDER.indexOf(right.state);
  const byPriority = left.state === "resolved" ? 0 : right.priority - left.priority;
  const isNewer = (left.resolvedAt ?? left.openedAt) + left.id > (right.resolvedAt ?? right.openedAt) + right.id;
  return byState || byPriority || (isNewer ? -1 : 1);
}

/**
 * @param {string} label
 * @param {string[][]} choices Values and their texts.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function filter(label, choices, chosen, choose) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen, "data-key": value }, text)
  );
  return h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) }, options);
}

class IncidentsPage {
  #account;
  #base = location.hash.split("?")[0] || "#/";
  /** One of the states, `active` or `all`. */
  #state = "active";
  /** It is empty for all topics. */
  #topicId = "";
  /**
   * The ids that are ticked, while the user is selecting.
   * @type {Set<string> | undefined}
   */
  #selected;
  #head = h("div");
  #filters = h("div", { class: "toolbar filters" });
  #end = h("div", { class: "list-end" });
  #bar = h("div", { class: "bottom-bar" });
  #list;

  /** @param {import("../main.js").Context} context */
  constructor({ account, signal }) {
    this.#account = account;
    const attributes = { class: "scroller feed", tabindex: 0, role: "region", "aria-label": "Incidents" };
    const scroller = h("div", attributes, this.#end);
    /** @type {VirtualList<ShownIncident>} */
    const list = new VirtualList(scroller, signal, (incident) => this.#card(incident));
    this.#list = list;
    this.element = h("div", { class: "page", tabindex: -1 }, this.#head, this.#filters, scroller, this.#bar);
    account.watch(signal, () => this.#draw());
  }

  #draw() {
    const { inbox, position } = this.#account;
    if (!inbox.topic(this.#topicId)) this.#topicId = "";
    const topics = inbox.topics.filter(({ id }) => !this.#topicId || id === this.#topicId);
    const active = topics.flatMap((topic) => inbox.summary(topic).active);
    const hasEnded = this.#state === "resolved" || this.#state === "all";
    const shown = (hasEnded ? topics.flatMap((topic) => inbox.incidents(topic)) : active)
      .filter(({ state }) => state === this.#state || !Object.hasOwn(STATES, this.#state))
      .sort(byNeed);
    if (shown.length === 0) this.#selected = undefined;

    const title = inbox.topics.length === 0 && !position.isRebuilding ? "Welcome" : "Incidents";
    const toggle = shown.length > 0 &&
      button(this.#selected ? "Cancel" : "Select", () => this.#select(this.#selected ? undefined : []), "small");
    render(this.#head, pageHead(title, toggle, "#/"));
    this.#filters.hidden = inbox.topics.length === 0;
    render(this.#filters, this.#stateFilter(active), this.#topicFilter());
    render(this.#bar, this.#selected ? this.#selectionBar(shown) : this.#stormBar(shown));
    render(this.#end, shown.length === 0 && this.#nothing());
    this.#list.show(shown);
  }

  /** @param {string[] | undefined} ids Nothing ends the selecting. */
  #select(ids) {
    this.#selected = ids && new Set(ids);
    this.#draw();
  }

  #drawFromTop() {
    this.#list.scroller.scrollTop = 0;
    this.#select(this.#selected && []);
  }

  /** @param {Incident[]} active */
  #stateFilter(active) {
    /** @param {string} label @param {number} count */
    const withCount = (label, count) => count > 0 ? `${label} (${number(count)})` : label;
    const states = Object.entries(STATES).map(([value, { label }]) => [
      value,
      withCount(label, active.filter(({ state }) => state === value).length),
    ]);
    const choices = [["active", withCount("Active", active.length)], ...states, ["all", "All states"]];
    return filter("State", choices, this.#state, (state) => {
      this.#state = state;
      this.#drawFromTop();
    });
  }

  #topicFilter() {
    const topics = this.#account.inbox.topics.map((topic) => [topic.id, nameOf(topic)]);
    topics.sort((left, right) => left[1].localeCompare(right[1]));
    return filter("Topic", [["", "All topics"], ...topics], this.#topicId, (topicId) => {
      this.#topicId = topicId;
      this.#drawFromTop();
    });
  }

  /** @param {ShownIncident} incident */
  #card(incident) {
    const selected = this.#selected;
    const checkbox = selected && h("button", {
      type: "button",
      class: "tick",
      role: "checkbox",
      "aria-checked": `${selected.has(incident.id)}`,
      onclick: () => {
        if (!selected.delete(incident.id)) selected.add(incident.id);
        this.#draw();
      },
    }, icon("check"));
    const href = `${this.#base}?incident=${encodeURIComponent(incident.id)}`;
    return incidentCard(this.#account, incident, { href, checkbox });
  }

  /** @param {Incident[]} shown */
  #stormBar(shown) {
    const open = shown.filter(({ state }) => state === "open");
    const acknowledgeAll = () =>
      confirm(
        `Acknowledge ${counted(open.length, "incident")}?`,
        "They stop paging everybody until they get worse. Any that opens from now on still pages.",
        "Acknowledge",
        () => this.#account.answer(open, { name: "ack" }),
      );
    return open.length > 1 && h(
      "div",
      { class: "bar-line", "data-key": "storm" },
      h("p", {}, `${number(open.length)} are open`),
      button([icon("checkAll"), "Acknowledge all"], acknowledgeAll, "primary"),
    );
  }

  /** @param {Incident[]} shown */
  #selectionBar(shown) {
    const chosen = shown.filter(({ id }) => this.#selected?.has(id));
    const hasAll = chosen.length === shown.length;
    const options = { onDone: () => this.#select(undefined) };
    /** @type {Action["name"][]} */
    const names = ["ack", "unack", "snooze", "assign", "note", "resolve"];
    return [
      h(
        "div",
        { class: "bar-line", "data-key": "selection" },
        h("p", { role: "status" }, `${number(chosen.length)} selected`),
        button(
          hasAll ? "Select none" : "Select all",
          () => this.#select(hasAll ? [] : shown.map(({ id }) => id)),
          "small",
        ),
      ),
      h("div", { class: "actions many" }, names.map((name) => actionButton(this.#account, name, chosen, options))),
    ];
  }

  #nothing() {
    const { inbox, position } = this.#account;
    if (position.isRebuilding) return h("p", {}, "Loading…");
    if (inbox.topics.length === 0) return welcome(this.#account);
    const topic = inbox.topic(this.#topicId);
    const title = this.#state === "all" ? "No incidents" : `No ${this.#state} incidents`;
    const about = `Whatever fires in ${topic ? nameOf(topic) : "any of your topics"} shows here.`;
    return emptyState("done", title, ["active", "open", "all"].includes(this.#state) && h("p", {}, about));
  }
}

/** @param {import("../main.js").Context} context */
export function incidentsPage(context) {
  return new IncidentsPage(context).element;
}
