import { isOverQuota, storageText } from "../account/storage.js";
import { path } from "../data/api.js";
import { badge, button } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { input } from "../ui/forms.js";
import { remote, row, rows, section } from "../ui/layout.js";

const MEBIBYTE = 1024 ** 2;

/** @typedef {import("../data/api.js").Api} Api */

/** @param {Api} api @param {StorageUse} use @param {() => Promise<void>} onChange */
export function openQuota(api, use, onChange) {
  const route = use.userId.startsWith("tm_") ? path`teams/${use.userId}/quota` : path`users/${use.userId}/quota`;
  const quota = input("Quota in MiB", {
    type: "number",
    min: "0",
    step: "any",
    required: true,
    value: `${use.quotaBytes / MEBIBYTE}`,
    hint: "0 is no limit. A lower quota deletes nothing.",
  });
  openForm(
    `Storage of ${use.userName}`,
    [h("p", {}, `They keep ${storageText(use)}.`), quota.element],
    "Save",
    () => api.send("PUT", route, { quotaBytes: Math.ceil(Number(quota.text) * MEBIBYTE) }).then(onChange),
    use.defaultQuota ? undefined : { label: "Use the default", work: () => api.send("DELETE", route).then(onChange) },
  );
}

/** @param {Api} api @param {AbortSignal} signal */
export function storageView(api, signal) {
  /** @type {Remote} */
  const list = remote(signal, () => api.get("cluster/storage"), (/** @type {{largest: StorageUse[]}} */ reply) => {
    const items = reply.largest.map((use) =>
      row(
        use.userId,
        [use.userName, isOverQuota(use) && badge("Over quota", "bad")],
        storageText(use),
        button("Quota", () => openQuota(api, use, list.reload), "small", { "aria-label": `Quota of ${use.userName}` }),
      )
    );
    return rows(items, "Nobody keeps anything yet.");
  });
  return section(
    "Storage",
    { about: "The 100 users and teams who keep the most, on each of their replicas." },
    list.element,
  );
}
