import { openForm } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { checkbox, input } from "../ui/forms.js";
import { toast } from "../ui/toasts.js";
import { PLATFORMS } from "./devices.js";

export const SHORTEST_PASSWORD = 8;

/** The two fields in which a new password is typed. */
export function newPasswordFields() {
  const attributes = { required: true, type: "password", autocomplete: "new-password" };
  const hint = `At least ${SHORTEST_PASSWORD} characters.`;
  const password = input("New password", { ...attributes, minlength: SHORTEST_PASSWORD, hint });
  const again = input("Once more", attributes);
  function read() {
    if (password.control.value !== again.control.value) throw new Error("The two passwords differ.");
    return password.control.value;
  }
  return { elements: [password.element, again.element], read };
}

/** @param {import("../model/account.js").Account} account */
export function openPasswordChange({ api, user }) {
  // A password manager needs the name to know which entry changes.
  const name = h("input", { hidden: true, autocomplete: "username", value: user.name });
  const current = input("Current password", { required: true, type: "password", autocomplete: "current-password" });
  const password = newPasswordFields();
  const keep = checkbox("Keep my other devices signed in", false);
  const about = h("p", { class: "hint" }, "A device that is signed out is not paged until you sign in on it again.");
  const content = [name, current.element, ...password.elements, h("div", {}, keep.element, about)];
  openForm("Change your password", content, "Change", async () => {
    const body = { current: current.control.value, password: password.read(), keepSignIns: keep.control.checked };
    /** @type {{signedOutDevices: Device[]}} */
    const { signedOutDevices } = await api.send("PUT", "me/password", body);
    if (signedOutDevices.length === 0) return toast("Your password is changed.");
    const names = signedOutDevices.map(({ label, platform }) => label || PLATFORMS[platform]).join(", ");
    return h(
      "p",
      { class: "attention warn" },
      `Your password is changed. To be paged there, sign in again on: ${names}.`,
    );
  });
}
