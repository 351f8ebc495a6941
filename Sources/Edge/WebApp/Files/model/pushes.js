import { ApiError, path } from "../data/api.js";
import { saveSetting, setting } from "../data/database.js";
import { show, withdrawAnswered } from "../data/notifications.js";
import { register } from "../data/subscription.js";
import { serviceWorker } from "./installation.js";

/** Whether this browser shows notifications, and by what means. */
export class Pushes {
  /** `local` is for a browser that cannot subscribe: it notifies only while the app is open. */
  /** @type {"unknown" | "unsupported" | "blocked" | "off" | "local" | "on"} */
  state = "unknown";
  /** Why it cannot subscribe. */
  failure = "";
  #account;
  #connection;
  #isRegistered = false;
  #isWithdrawing = false;
  #isWithdrawalDue = false;

  /** @param {import("./account.js").Account} account @param {import("./connection.js").Connection} connection */
  constructor(account, connection) {
    this.#account = account;
    this.#connection = connection;
  }

  /** @param {AbortSignal} signal */
  async start(signal) {
    const registration = await serviceWorker;
    if (!registration || !("Notification" in globalThis)) return this.#setState("unsupported");
    await this.#readState();
    this.#account.watch(signal, () => {
      this.#withdraw(registration);
      if (this.#isRegistered || this.#connection.state !== "live" || !["on", "local"].includes(this.state)) return;
      this.#register(registration).catch(() => {});
    });
  }

  /** Safari asks the user only if this is called straight from a tap. */
  async turnOn() {
    const [permission, registration] = [await Notification.requestPermission(), await serviceWorker];
    if (permission !== "granted" || !registration) return await this.#readState();
    navigator.storage?.persist?.();
    await this.#register(registration);
  }

  async turnOff() {
    const id = this.#connection.deviceId;
    if (id) {
      await this.#account.api.send("DELETE", path`devices/${id}`).catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
    await saveSetting("device", undefined);
    await this.#readState();
    await (await (await serviceWorker)?.pushManager?.getSubscription())?.unsubscribe();
  }

  /**
   * Does the work of a push where none will come.
   * @param {Message} message
   * @param {string} topicName
   */
  async showLocally({ id, topicId, title, body, key, state, priority, incidentId }, topicName) {
    const registration = await serviceWorker;
    if (this.state !== "local" || !registration) return;
    await show(registration, title || topicName, {
      body: body.slice(0, 1000),
      tag: `${topicId} ${key ?? id}`,
      renotify: priority >= 3,
      silent: priority < 3,
      requireInteraction: priority === 5,
      data: { topicId, messageId: id, incidentId, state },
    });
  }

  /**
   * Runs one withdrawal at a time, so that a burst of changes builds no queue in front of a new notification.
   * @param {ServiceWorkerRegistration} registration
   */
  async #withdraw(registration) {
    this.#isWithdrawalDue = true;
    if (this.#isWithdrawing) return;
    this.#isWithdrawing = true;
    try {
      while (this.#isWithdrawalDue) {
        this.#isWithdrawalDue = false;
        await withdrawAnswered(registration, { isOver: (data) => this.#isStormOver(data) });
      }
    } finally {
      this.#isWithdrawing = false;
    }
  }

  /**
   * A summary may be ahead of the copy, so it stays until the copy has had news of an incident since.
   * @param {NotificationData} data
   */
  #isStormOver({ storm, shownAt = 0 }) {
    const { inbox } = this.#account;
    if (!storm || this.#connection.state !== "live") return false;
    return inbox.incidentsChangedAt >= shownAt && inbox.total.openCount === 0;
  }

  /** @param {ServiceWorkerRegistration} registration */
  async #register(registration) {
    this.#isRegistered = true;
    try {
      await register(this.#account.api, registration);
      this.failure = "";
    } catch (error) {
      this.#isRegistered = !(error instanceof ApiError) || error.isFinal;
      if (!this.#isRegistered) throw error;
      this.failure = /** @type {Error} */ (error).message;
      await saveSetting("device", {});
    }
    await this.#readState();
  }

  async #readState() {
    const device = Notification.permission === "granted" ? await setting("device") : undefined;
    if (this.#connection.deviceId !== (device?.id ?? "")) {
      this.#connection.deviceId = device?.id ?? "";
      this.#connection.restart();
    }
    this.#setState(Notification.permission === "denied" ? "blocked" : !device ? "off" : device.id ? "on" : "local");
  }

  /** @param {Pushes["state"]} state */
  #setState(state) {
    this.state = state;
    this.#account.announce();
  }
}
