// The page that a link from the operator opens. Its secret is in the fragment, and reaches the server only in a body.

import { Api, root } from "../data/api.js";
import { signIn } from "../model/session.js";
import { h } from "../ui/dom.js";
import { form, input } from "../ui/forms.js";
import { reasonOf } from "../ui/toasts.js";
import { newPasswordFields } from "./password.js";

/** @param {Api} api @param {string} secret @param {PasswordLink} link */
function passwordForm(api, secret, { user, reset }) {
  const name = input("User name", { readonly: true, autocomplete: "username", value: user.name });
  const password = newPasswordFields();
  let isSet = false;
  return [
    reset &&
    h("p", { class: "hint" }, "This signs you out everywhere. Sign in again on each device that is to be paged."),
    form([name.element, ...password.elements], "Set the password", async () => {
      const value = password.read();
      // The link is spent even if the sign-in then fails.
      if (!isSet) await api.send("PUT", "welcome", { secret, password: value });
      isSet = true;
      await signIn(await api.send("POST", "login", { name: user.name, password: value }), "");
    }),
  ];
}

/** @param {string} secret */
export function invitationPage(secret) {
  const api = new Api();
  const card = h("div", { class: "card" }, h("p", { class: "hint" }, "Checking the link…"));
  api.send("POST", "welcome", { secret }).then(
    (link) => card.replaceChildren(h("div", { class: "stack" }, passwordForm(api, secret, link))),
    (error) => card.replaceChildren(h("p", { class: "failure", role: "alert" }, reasonOf(error))),
  );
  document.title = "Choose a password · Tocsin";
  return h(
    "main",
    { class: "sign-in" },
    h("img", { src: new URL("app/icons/icon.svg", root).href, alt: "" }),
    h("h1", {}, "Choose a password"),
    card,
    h("a", { href: "#/sign-in" }, "Sign in instead"),
  );
}
