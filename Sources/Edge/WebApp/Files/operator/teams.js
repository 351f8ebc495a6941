import { path } from "../data/api.js";
import { teamMembersSection } from "../teams/members.js";
import { button } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, counted } from "../ui/format.js";
import { input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { linkRow, remote, rows, section } from "../ui/layout.js";

/** @typedef {import("../data/api.js").Api} Api */

/** @param {Api} api */
async function openNewTeam(api) {
  /** @type {User[]} */
  const users = byName(await api.list("users")).filter(({ disabled }) => !disabled);
  if (users.length === 0) throw new Error("A team needs a manager. Invite somebody under Users first.");
  const name = input("Name", { required: true, placeholder: "ops" });
  const manager = select("First manager", users.map((user) => [user.id, user.name]));
  const about = h("p", { class: "hint" }, "They find the team under On call, and are led through the rest.");
  /** @type {Team | undefined} */
  let team;
  openForm("New team", [name.element, manager.element, about], "Create", async () => {
    // The team is there even if adding its manager then fails.
    const made = team ?? await api.send("POST", "teams", { name: name.text });
    team = made;
    await api.send("PUT", path`teams/${made.id}/members/${manager.text}`, { role: "manager" });
    location.hash = `#/operator/teams/${made.id}`;
  });
}

/** @param {Api} api @param {Team} team */
async function openDeletion(api, { id, name }) {
  const route = path`teams/${id}`;
  const { length } = await api.list(`${route}/topics`);
  const topics = length > 0 ? ` So do its ${counted(length, "topic")}, with all messages, checks and rules.` : "";
  confirm(`Delete ${name}?`, `Its tokens, metrics and schedules go too.${topics}`, "Delete", async () => {
    await api.send("DELETE", `${route}?force=${length > 0}`);
    location.hash = "#/operator/teams";
  });
}

/** @param {Api} api @param {AbortSignal} signal @param {string} id */
function teamView(api, signal, id) {
  const load = () => Promise.all([api.get(path`teams/${id}`), api.list(path`teams/${id}/members`)]);
  /** @type {Remote} */
  const view = remote(signal, load, ([team, members]) => [
    section(team.name, {
      about: "Its managers make its schedules and topics, under On call.",
      tools: button("Delete", () => openDeletion(api, team), "small danger"),
    }),
    teamMembersSection({ api, team, members, onChange: view.reload }),
  ]);
  return view.element;
}

/** @param {Api} api @param {AbortSignal} signal @param {string} [id] Of the one team to show. */
export function teamsView(api, signal, id) {
  if (id) return teamView(api, signal, id);
  const list = remote(signal, () => api.list("teams"), (/** @type {Team[]} */ teams) => {
    return rows(byName(teams).map((team) => linkRow(`#/operator/teams/${team.id}`, team.name, team.id)), "None yet.");
  });
  const tools = button([icon("plus"), "New team"], () => openNewTeam(api), "small primary");
  return section("Teams", { about: "What a team owns goes on when a person leaves.", tools }, list.element);
}
