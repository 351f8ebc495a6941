// A topic's silences, for planned work.

import { now, path } from "../data/api.js";
import { badge, button } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { nameOf, time, timeRange } from "../ui/format.js";
import { durationInput, fieldRow, input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { remote, row, rows, section } from "../ui/layout.js";

const NOTICE_POLL_MS = 30_000;

/** @param {Silence} silence */
function hasBegun({ start }) {
  // The cluster's clock is known only to a few seconds, and a silence that begins now must not look booked.
  return Date.parse(start) <= now() + 5000;
}

/**
 * @param {import("../model/account.js").Account} account
 * @param {Topic} topic
 * @param {{key?: string, onMade?: () => Promise<void>}} options `key` is filled in.
 */
export function openSilence({ api }, topic, { key: givenKey, onMade }) {
  const begins = select("Begins", [["now", "Now"], ["later", "Later"]]);
  const length = durationInput("Lasts", 3600, { required: true });
  const start = input("Begins at", { type: "datetime-local", required: true, hint: "In this device's time zone." });
  const reason = input("Reason", { placeholder: "Database upgrade", autocapitalize: "sentences" });
  const key = input("Only the key", { value: givenKey, placeholder: "Any" });
  const tags = input("Only with the tags", { placeholder: "Any", hint: "Such as: db, eu" });
  begins.control.onchange = () => start.show(begins.text === "later");
  start.show(false);
  const about = h("p", {}, "Messages are stored, and not pushed. What is still firing pages when the silence ends.");
  const fields = [about, fieldRow(begins, length), start.element, reason.element, fieldRow(key, tags)];
  openForm(`Silence ${nameOf(topic)}`, fields, "Silence", async () => {
    const isBooked = begins.text === "later";
    const from = isBooked ? new Date(start.text).getTime() : now();
    const end = new Date(from + 1000 * (length.seconds ?? 0));
    if (isBooked && !(from > now())) throw new Error("Begins at: give a time that is still to come.");
    if (!(end.getTime() > from)) throw new Error("Lasts: give a time such as 30m or 2h.");
    const tagList = tags.text.split(",").map((tag) => tag.trim()).filter(Boolean);
    const match = { key: key.text || undefined, tags: tagList.length > 0 ? tagList : undefined };
    await api.send("POST", path`topics/${topic.id}/silences`, {
      start: isBooked ? new Date(from) : undefined,
      end,
      reason: reason.text || undefined,
      match: match.key || match.tags ? match : undefined,
    });
    await onMade?.();
  });
}

/** @param {Silence} silence */
function scopeOf({ match: { key, tags = [] } = {} }) {
  if (!key && tags.length === 0) return ["All messages"];
  return [
    "Only",
    ...key ? [" the key ", h("code", {}, key)] : [],
    tags.length > 0 && " with",
    ...tags.flatMap((tag) => [" ", h("span", { class: "tag" }, tag)]),
  ];
}

/** @param {import("../main.js").Context} context @param {Topic} topic */
export function silencesSection({ account, signal }, topic) {
  const maySilence = topic.role !== "reader";

  /** @param {Silence} silence */
  function openEnding(silence) {
    const consequence = hasBegun(silence) ? "What is still firing pages at once." : "It will not begin.";
    confirm("End this silence?", consequence, "End", async () => {
      await account.api.send("DELETE", path`topics/${topic.id}/silences/${silence.id}`);
      await list.reload();
    });
  }

  /** @param {Silence} silence */
  function silenceRow(silence) {
    const { id, start, end, createdBy } = silence;
    const name = silence.reason || "Silence";
    const span = hasBegun(silence) ? ["Until ", time(end, "moment")] : timeRange(start, end);
    return row(
      id,
      [name, hasBegun(silence) ? badge("In force", "info") : badge("Booked")],
      [h("p", {}, span, createdBy && ` · by ${createdBy.name}`), h("p", {}, scopeOf(silence))],
      maySilence && button("End", () => openEnding(silence), "small", { "aria-label": `End ${name}` }),
    );
  }

  const list = remote(signal, () => account.api.list(path`topics/${topic.id}/silences`), (silences) => {
    silences.sort((left, right) => left.start.localeCompare(right.start));
    return silences.length > 0 && rows(silences.map(silenceRow));
  });
  const add = () => openSilence(account, topic, { onMade: list.reload });
  return section("Silences", {
    about: "Hold pushes back during planned work.",
    tools: maySilence && button([icon("plus"), "New silence"], add, "small"),
  }, list.element);
}

/**
 * Tells the reader of a feed that pushes are being held back. Offline, it keeps to what it last heard.
 * @param {import("../main.js").Context} context
 * @param {string} topicId
 */
export function silenceNotice({ account, signal }, topicId) {
  const element = h("div", { class: "silence-notice" });
  /** @type {Silence[]} */
  let silences = [];
  async function refresh() {
    if (!document.hidden) silences = await account.api.list(path`topics/${topicId}/silences`).catch(() => silences);
    const inForce = silences.filter((silence) => hasBegun(silence) && Date.parse(silence.end) > now());
    const widest = inForce.find(({ match }) => !match) ?? inForce[0];
    render(
      element,
      widest && h(
        "a",
        { class: "attention info", href: `#/topics/${topicId}/settings` },
        icon("bellOff"),
        h(
          "span",
          {},
          h("strong", {}, widest.match ? "Partly silenced until " : "Silenced until ", time(widest.end, "moment")),
          widest.reason && h("span", {}, widest.reason),
        ),
        icon("forward"),
      ),
    );
  }
  const timer = setInterval(refresh, NOTICE_POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  refresh();
  return element;
}
