import { path } from "../data/api.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName } from "../ui/format.js";
import { input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { row, rows, section } from "../ui/layout.js";

/** @type {Record<Role, string>} */
const ROLES = { reader: "Reads and answers", publisher: "Also publishes", manager: "Also manages the team" };

/**
 * A team as the views that change it need it. The operator has no role in it, and may do what a manager may.
 * @typedef {object} TeamView
 * @property {import("../data/api.js").Api} api
 * @property {Team} team
 * @property {Member[]} members
 * @property {() => Promise<void>} onChange
 */

/** @param {TeamView} view @param {Member} [member] Without one, somebody is added. */
export function openMember({ api, team, onChange }, member) {
  const hint = "A user name, or with single sign-on an e-mail address. The operator invites those who have no account.";
  const name = input("User", { required: true, hint });
  const choices = Object.entries(ROLES).map(([role, meaning]) => [role, `${role}: ${meaning.toLowerCase()}`]);
  const role = select("Role", choices, member?.role ?? "publisher");
  name.show(!member);
  openForm(member?.name ?? "Add a member", [name.element, role.element], member ? "Save" : "Add", async () => {
    await api.send("PUT", path`teams/${team.id}/members/${member?.userId ?? name.text}`, { role: role.text });
    await onChange();
  });
}

/** @param {TeamView} view @param {Member} member */
function openRemoval({ api, team, onChange }, { name, userId }) {
  const consequence = "The team's topics leave their devices, and their shifts go uncovered.";
  confirm(`Remove ${name}?`, consequence, "Remove", async () => {
    await api.send("DELETE", path`teams/${team.id}/members/${userId}`);
    await onChange();
  });
}

/** @param {TeamView} view @param {string} [ownId] The signed-in user's. */
export function teamMembersSection(view, ownId) {
  const mayManage = (view.team.role ?? "manager") === "manager";
  const items = byName(view.members).map((member) => {
    const { name, userId, role, reachable, fromGroup } = member;
    return row(
      userId,
      [userId === ownId ? `${name} (you)` : name, reachable ? badge("Reachable", "good") : badge("Unreachable", "bad")],
      [ROLES[role], fromGroup && " · through a group"],
      !mayManage ? badge(role) : [
        button(role, () => openMember(view, member), "small", { "aria-label": `${role}: change the role of ${name}` }),
        iconButton("close", `Remove ${name}`, () => openRemoval(view, member)),
      ],
    );
  });
  const advice = view.members.some(({ reachable }) => !reachable) &&
    h(
      "p",
      { class: "hint footnote" },
      "A page skips whoever is unreachable, until they turn notifications on in Settings.",
    );
  const tools = mayManage && button([icon("plus"), "Add a member"], () => openMember(view), "small");
  return section("Members", { tools }, rows(items, "Nobody yet. Add a manager, who can do the rest."), advice);
}
