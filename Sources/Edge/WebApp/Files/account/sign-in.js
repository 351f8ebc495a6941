import { Api, root } from "../data/api.js";
import { signIn } from "../model/session.js";
import { h } from "../ui/dom.js";
import { form, input } from "../ui/forms.js";

/**
 * @param {import("../model/account.js").Account | undefined} account Of a sign-in that has ended.
 * @param {string} notice
 */
export function signInPage(account, notice) {
  const api = new Api();
  const route = location.hash.startsWith("#/sign-in") ? "" : location.hash;
  const name = input("User name", { required: true, autocomplete: "username", value: account?.user.name });
  const password = input("Password", { required: true, type: "password", autocomplete: "current-password" });
  const single = h("div", { class: "single-sign-on" });
  api.get("oidc").then(({ loginUrl }) => {
    if (!loginUrl) return;
    const href = `${loginUrl}?${new URLSearchParams({ next: `/app/?sso${route}` })}`;
    single.append(h("p", { class: "hint" }, "or"), h("a", { class: "button", href }, "Use single sign-on"));
  }, () => {});
  document.title = "Sign in · Tocsin";
  return h(
    "main",
    { class: "sign-in" },
    h("img", { src: new URL("app/icons/icon.svg", root).href, alt: "" }),
    h("h1", {}, "Tocsin"),
    h("p", { class: "hint" }, "Your team's alerts, on every device."),
    h(
      "div",
      { class: "card" },
      notice && h("p", { class: "failure", role: "alert" }, notice),
      account && h("p", { class: "hint" }, `Signing in as anybody but ${account.user.name} wipes this device's copy.`),
      form([name.element, password.element], "Sign in", async () => {
        await signIn(await api.send("POST", "login", { name: name.text, password: password.control.value }), route);
      }),
      single,
    ),
    account ? h("a", { href: "#/" }, "Back to the messages") : h(
      "p",
      { class: "hint" },
      "No account yet? Whoever runs Tocsin makes them ",
      h("a", { href: "#/operator/users" }, "as the operator"),
      ".",
    ),
  );
}
