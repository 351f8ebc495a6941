import { tokensSection } from "../account/tokens.js";
import { path } from "../data/api.js";
import { listOnCall, onCallRow } from "../on-call/now.js";
import { openSchedule } from "../on-call/schedule-form.js";
import { button } from "../ui/controls.js";
import { confirm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { linkRow, page, pageHead, remote, row, rows, section } from "../ui/layout.js";
import { guide } from "./guide.js";
import { teamMembersSection } from "./members.js";
import { teamTopicsSection } from "./topics.js";

/** @typedef {import("./members.js").TeamView & {schedules: Schedule[], onCall: OnCall[]}} TeamState */

/** @param {TeamState} state @param {string} ownId */
function schedulesSection(state, ownId) {
  const tools = state.team.role === "manager" &&
    button([icon("plus"), "New schedule"], () => openSchedule(state), "small");
  return section(
    "On call now",
    { tools },
    rows(state.onCall.map((item) => onCallRow(item, ownId)), "No schedule yet."),
  );
}

/** @param {import("../model/account.js").Account} account @param {Team} team */
function generalSection({ api, user }, team) {
  const consequence = "Its topics leave your devices, and your shifts go uncovered.";
  async function leave() {
    await api.send("DELETE", path`teams/${team.id}/members/${user.id}`);
    location.hash = "#/on-call";
  }
  const items = [
    linkRow(`#/reports/${team.id}`, "Report", "Incidents, times to answer, and who was paged"),
    team.role === "manager" && linkRow(`#/audit/${team.id}`, "Audit log", "Who changed what"),
    row(
      "leave",
      "Leave this team",
      consequence,
      button("Leave", () => confirm(`Leave ${team.name}?`, consequence, "Leave", leave), "small danger"),
    ),
  ];
  return section("General", {}, rows(items.flatMap((item) => item || [])));
}

/** @param {import("../main.js").Context} context @param {string} teamId */
export function teamPage(context, teamId) {
  const { account, signal } = context;
  const { api, user } = account;
  const head = h("div", {}, pageHead("Team", false, "#/on-call"));
  const tokens = h("div", { hidden: true });
  const general = h("div");

  /** @returns {Promise<TeamState>} */
  async function load() {
    const route = path`teams/${teamId}`;
    const [team, members, schedules, onCall] = await Promise.all([
      api.get(route),
      api.list(`${route}/members`),
      api.list(`${route}/schedules`),
      listOnCall(api),
    ]);
    const own = onCall.filter((item) => item.teamId === team.id);
    return { api, team, members, schedules, onCall: own, onChange: view.reload };
  }

  /** @type {Remote} */
  const view = remote(signal, load, (state) => {
    const { team } = state;
    render(head, pageHead(team.name, false, "#/on-call"));
    render(general, generalSection(account, team));
    tokens.hidden = team.role !== "manager";
    if (!tokens.hidden && !tokens.hasChildNodes()) tokens.append(tokensSection(context, team));
    return [
      guide(context, state),
      schedulesSection(state, user.id),
      teamMembersSection(state, user.id),
      teamTopicsSection(account, state),
    ];
  }, 5000);
  account.watch(signal, view.redraw);
  return page(head, view.element, tokens, general);
}
