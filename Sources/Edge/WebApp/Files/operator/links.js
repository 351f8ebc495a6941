// The links with which people choose their own passwords.

import { path } from "../data/api.js";
import { snippet } from "../ui/controls.js";
import { openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { time } from "../ui/format.js";
import { input } from "../ui/forms.js";

/** @typedef {import("../data/api.js").Api} Api */

/** @param {PasswordLink} link */
function handOver({ user, url = "", expiresAt }) {
  return h(
    "div",
    { class: "stack" },
    h("p", {}, `Give this link to ${user.name}, who chooses a password there. It is shown only now.`),
    snippet(url, "the link"),
    h("p", { class: "hint" }, "It works once, until ", time(expiresAt, "weekday"), "."),
  );
}

/** @param {Api} api @param {() => Promise<void>} onChange */
export function openInvitation(api, onChange) {
  const name = input("Name", { required: true, hint: "What they sign in with, and what their team sees." });
  openForm("Invite somebody", name.element, "Make a link", async () => {
    const link = await api.send("POST", "invitations", { name: name.text });
    await onChange();
    return handOver(link);
  });
}

/** @param {Api} api @param {User} user */
export function openReset(api, { id, name }) {
  const route = path`users/${id}/password-link`;
  const about = "Their password works until the link is used, which signs them out everywhere. An earlier link ends.";
  openForm(
    `A new link for ${name}`,
    h("p", {}, about),
    "Make a link",
    async () => handOver(await api.send("POST", route, {})),
    {
      label: "Only end the earlier link",
      work: () => api.send("DELETE", route),
    },
  );
}
