// A message's sheet: all of its text, its incident's course, and its delivery trail.

import { path } from "../data/api.js";
import { PLATFORMS } from "../account/devices.js";
import { badge, button } from "../ui/controls.js";
import { openSheet } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { nameOf, time } from "../ui/format.js";
import { remote, row, rows } from "../ui/layout.js";
import { report } from "../ui/toasts.js";
import { entryCard, headline } from "./entry.js";

const COURSE_STEP = 20;
const TRAIL_LIMIT = 200;

/** @type {Record<string, [string, "bad" | "warn" | "good" | ""]>} */
const STATUSES = {
  pending: ["Pending", "warn"],
  delivered: ["Pushed", "good"],
  received: ["Received live", "good"],
  quietHours: ["Quiet hours", ""],
  notPaged: ["Not paged", ""],
  failed: ["Failed", "bad"],
  expired: ["Expired", "bad"],
  noProvider: ["No provider", "bad"],
};

/** @param {Trail} trail @param {Member[]} members @param {Device[]} devices */
function trailRow({ userId, deviceId, platform, status, attempts, receipt }, members, devices) {
  const person = members.find((member) => member.userId === userId)?.name ?? "A former member";
  const device = devices.find(({ id }) => id === deviceId)?.label || PLATFORMS[platform];
  const steps = attempts.map(({ at, kind, node, answer }) =>
    h("p", {}, time(at, "full"), ` · ${kind} by ${node}: ${answer}`)
  );
  return row(
    deviceId,
    `${person} · ${device}`,
    [...steps, receipt && h("p", {}, time(receipt, "full"), " · the device confirmed it")],
    badge(...STATUSES[status] ?? [status, ""]),
  );
}

/** @param {import("../main.js").Context} context @param {Message} message */
function trail({ account: { api }, signal }, { topicId, id }) {
  /** @type {[Member[], Device[]] | undefined} */
  let names;
  return remote(signal, async () => {
    names ??= await Promise.all([api.list(path`topics/${topicId}/members`), api.list("devices")]);
    return { names, page: await api.get(`${path`topics/${topicId}/messages/${id}/deliveries`}?limit=${TRAIL_LIMIT}`) };
  }, ({ names, page }) => [
    rows(page.items.map((/** @type {Trail} */ item) => trailRow(item, ...names)), "No device was due a push for it."),
    page.next && h("p", { class: "hint" }, `These are the first ${TRAIL_LIMIT} devices.`),
  ], 3000).element;
}

/** @param {Entry} entry @param {Message} shown @param {number} count */
function course({ messages }, shown, count) {
  const base = location.hash.split("?")[0];
  /**
   * The sheet is one step in the browser's history, whichever of its messages it shows.
   * @param {Event} event
   */
  function onclick(event) {
    event.preventDefault();
    location.replace(/** @type {HTMLAnchorElement} */ (event.currentTarget).href);
  }
  return messages.slice(-count).reverse().map((message) =>
    h(
      "li",
      { class: message.state, "data-key": message.id },
      h(
        "a",
        { href: `${base}?message=${message.id}`, "aria-current": message === shown && "true", onclick },
        headline(message),
      ),
      h("span", { class: "hint" }, time(message.createdAt, "full"), message.state && ` · ${message.state}`),
    )
  );
}

/** @param {import("../main.js").Context} context @param {string} id */
export function openMessage(context, id) {
  const { account, signal } = context;
  const [summary, delivery] = [h("div", { class: "stack" }), h("div")];
  let count = COURSE_STEP;

  function draw() {
    const found = account.inbox.locate(id);
    if (!found) return render(summary, h("p", { class: "nothing" }, "This message has expired, or is not here yet."));
    const { message: shown, topic, entry } = found;
    render(
      summary,
      entryCard(account, entry, { shown }),
      h("p", { class: "hint" }, `In ${nameOf(topic)}`, shown.key && [" · key ", h("code", {}, shown.key)]),
      entry.messages.length > 1 && [h("h3", {}, "Course"), h("ol", { class: "course" }, course(entry, shown, count))],
      entry.messages.length > count && button("Show earlier", () => {
        count += 10 * COURSE_STEP;
        draw();
      }, "small"),
    );
    if (delivery.hasChildNodes()) return;
    delivery.append(h("h3", {}, "Delivery"), trail(context, shown));
    account.markRead([shown]).catch(report);
  }

  account.watch(signal, draw);
  const dialog = openSheet("Message", [summary, delivery]);
  signal.addEventListener("abort", () => dialog.close());
  return dialog;
}
