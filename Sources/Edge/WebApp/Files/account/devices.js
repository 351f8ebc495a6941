import { path } from "../data/api.js";
import { badge, button, iconButton, snippet, toggle } from "../ui/controls.js";
import { confirm, openForm } from "../ui/dialogs.js";
import { h, render } from "../ui/dom.js";
import { input } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { remote, row, rows, section } from "../ui/layout.js";
import { toast } from "../ui/toasts.js";

/** @type {Record<Device["platform"], string>} */
export const PLATFORMS = { apns: "Apple push", fcm: "Firebase", webpush: "Browser", webhook: "Webhook" };

/** @param {import("../model/pushes.js").Pushes} pushes */
function explanation({ state, failure }) {
  const unsupported = isSecureContext
    ? "This browser has no notifications. On an iPhone, tap Share, then Add to Home Screen, and open Tocsin from there."
    : "Browsers allow pushes and offline use only over HTTPS.";
  return {
    unknown: "Checking…",
    unsupported,
    blocked: "The browser blocks them for this site. Allow them in its settings, and reload.",
    off: "Get alerts here even when Tocsin is closed.",
    local: `Only while Tocsin is open, because this browser could not subscribe to pushes. ${failure}`,
    on: "Alerts arrive here even when Tocsin is closed.",
  }[state];
}

/** @param {import("../data/api.js").Api} api @param {() => Promise<void>} onAdded */
function openWebhook(api, onAdded) {
  const url = input("URL", { type: "url", required: true, hint: "The operator must have allowed its host." });
  const label = input("Name", { placeholder: "Chat bridge" });
  openForm("Add a webhook", [url.element, label.element], "Add", async () => {
    const { secret } = await api.send("POST", "devices", { platform: "webhook", token: url.text, label: label.text });
    await onAdded();
    const about = h("p", {}, "Its deliveries are signed with this secret, which is shown only now.");
    return h("div", { class: "stack" }, about, snippet(secret, "the secret"));
  });
}

/** @param {import("../main.js").Context} context */
export function devicesSection({ account, connection, pushes, signal }) {
  const { api } = account;

  /** @param {Device} device */
  function deviceRow({ id, platform, label, enabled, disabledReason }) {
    const [name, isOwn] = [label || PLATFORMS[platform], id === connection.deviceId];
    const test = async () => {
      const { accepted, answer } = await api.send("POST", path`devices/${id}/test`, undefined, { patience: 40_000 });
      toast(accepted ? `A test push is on its way to ${name}.` : answer, { isError: !accepted });
    };
    const remove = () => isOwn ? pushes.turnOff() : api.send("DELETE", path`devices/${id}`).then(list.reload);
    return row(
      id,
      [name, isOwn && badge("This device", "info"), !enabled && badge("Disabled", "bad")],
      disabledReason ?? PLATFORMS[platform],
      [
        button("Test", test, "small", { "aria-label": `Test ${name}` }),
        iconButton(
          "close",
          `Remove ${name}`,
          () => confirm(`Remove ${name}?`, "It gets no more pushes.", "Remove", remove),
        ),
      ],
    );
  }

  /** @type {Remote} */
  const list = remote(
    signal,
    () => api.list("devices"),
    (devices) => rows(devices.map(deviceRow), "No device gets your pushes yet."),
  );
  const own = h("div");
  let deviceId = connection.deviceId;
  account.watch(signal, () => {
    const control = ["off", "local", "on"].includes(pushes.state) &&
      toggle(
        "Notifications on this device",
        pushes.state !== "off",
        (isOn) => isOn ? pushes.turnOn() : pushes.turnOff(),
      );
    render(own, section("Notifications on this device", { about: explanation(pushes), tools: control }));
    if (deviceId !== connection.deviceId) list.reload();
    deviceId = connection.deviceId;
  });
  const tools = button([icon("plus"), "Webhook"], () => openWebhook(api, list.reload), "small");
  return [own, section("Devices", { tools }, list.element)];
}
