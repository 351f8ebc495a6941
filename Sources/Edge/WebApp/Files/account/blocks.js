import { path } from "../data/api.js";
import { button } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { byName } from "../ui/format.js";
import { input } from "../ui/forms.js";
import { remote, row, rows, section } from "../ui/layout.js";

/** @param {import("../main.js").Context} context */
export function blocksSection({ account: { api }, signal }) {
  function openBlock() {
    const name = input("User", { required: true, hint: "You leave all their topics, and are no longer paged there." });
    openForm("Block somebody", [name.element], "Block", async () => {
      await api.send("PUT", path`blocks/${name.text}`);
      await list.reload();
    });
  }

  /** @param {Person} person @returns {HTMLElement} */
  function blockRow({ id, name }) {
    const lift = () => api.send("DELETE", path`blocks/${id}`).then(list.reload);
    return row(id, name, id, button("Unblock", lift, "small", { "aria-label": `Unblock ${name}` }));
  }

  const list = remote(
    signal,
    () => api.list("blocks"),
    (/** @type {Person[]} */ people) => rows(byName(people).map(blockRow), "Nobody is blocked."),
  );
  return section(
    "Blocked people",
    { about: "They cannot share topics with you.", tools: button("Block somebody", openBlock, "small") },
    list.element,
  );
}
