import { path } from "../data/api.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { byName } from "../ui/format.js";
import { input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { remote, row, rows, section } from "../ui/layout.js";

/** @type {Record<Role, string>} */
const ROLES = { reader: "Reads and acknowledges", publisher: "Also publishes", manager: "Also manages the topic" };

/**
 * @param {import("../main.js").Context} context
 * @param {Topic} topic
 * @param {(members: Member[]) => void} onLoad
 */
export function membersSection({ account: { api, user }, signal }, topic, onLoad) {
  const mayManage = topic.role === "manager";

  /** @param {Member} [member] */
  function openGrant(member) {
    const name = input("User", { required: true, hint: "A user name, or with single sign-on an e-mail address." });
    const choices = Object.entries(ROLES).map(([role, meaning]) => [role, `${role}: ${meaning.toLowerCase()}`]);
    const role = select("Role", choices, member?.role);
    name.show(!member);
    openForm(member?.name ?? "Share this topic", [name.element, role.element], member ? "Save" : "Share", async () => {
      await api.send("PUT", path`topics/${topic.id}/members/${member?.userId ?? name.text}`, { role: role.text });
      await list.reload();
    });
  }

  /** @param {Member} member */
  function openRemoval({ name, userId }) {
    confirm(`Remove ${name}?`, "The topic and its messages leave their devices.", "Remove", async () => {
      await api.send("DELETE", path`topics/${topic.id}/members/${userId}`);
      await list.reload();
    });
  }

  /** @param {Member} member */
  function memberRow(member) {
    const { name, userId, role } = member;
    const title = userId === user.id ? `${name} (you)` : name;
    if (userId === topic.owner) return row(userId, title, "Owns the topic", badge("owner"));
    if (member.fromTeam) return row(userId, title, `In the team ${topic.team}`, badge(role));
    return row(
      userId,
      title,
      ROLES[role],
      !mayManage ? badge(role) : [
        button(role, () => openGrant(member), "small", { "aria-label": `${role}: change the role of ${name}` }),
        iconButton("close", `Remove ${name}`, () => openRemoval(member)),
      ],
    );
  }

  const list = remote(signal, () => api.list(path`topics/${topic.id}/members`), (members) => {
    onLoad(members);
    return rows(byName(members).map(memberRow));
  });
  return section(
    "Members",
    { tools: mayManage && button([icon("plus"), "Share"], () => openGrant(), "small") },
    list.element,
  );
}
