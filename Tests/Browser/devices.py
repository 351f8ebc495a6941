"""Chromium, as somebody's phone or desktop."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import axe_playwright_python
from playwright.sync_api import expect, sync_playwright

from processes import ADMIN_TOKEN, PASSWORD, PATIENCE_SECONDS

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
AXE = (Path(axe_playwright_python.__file__).parent / "axe.min.js").read_text()
# It is loopback all the same, but a browser does not trust it as it does 127.0.0.1.
PLAIN_HOST = "tocsin.test"

# Where it is early afternoon, so that no test meets midnight. These zones have their signs reversed.
DAYTIME_ZONE = f"Etc/GMT{time.gmtime().tm_hour - 13:+d}"

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        rules = f"MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"),
            args=[f"--host-resolver-rules={rules}", "--no-proxy-server"],
        )


def cut_off(device, balancer):
    """Chromium's own switch leaves the service worker online, so the way to the nodes is cut as well."""
    balancer.kill()
    device.context.set_offline(True)
    device.expect_state("Offline")


def reconnect(device, balancer):
    balancer.start()
    device.context.set_offline(False)
    device.expect_state("Live")


class Device:
    """One browser profile, with one page."""

    def __init__(self, browser, url, **options):
        self.url = url
        self.context = browser.new_context(
            **{"locale": "en-GB", "timezone_id": DAYTIME_ZONE, "reduced_motion": "reduce", **DESKTOP, **options}
        )
        self.context.set_default_timeout(1000 * PATIENCE_SECONDS)
        self.faults = []
        self.page = self.new_tab()

    def new_tab(self):
        page = self.context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note)
        page.goto(f"{self.url}/")
        return page

    def _note(self, line):
        if "Content Security Policy" in line.text or "Trusted" in line.text:
            self.faults.append(line.text)

    def until(self, condition):
        """Unlike a plain wait, it lets the browser's events through."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            self.page.wait_for_timeout(50)
        return value

    def sign_in(self, name):
        self.fill({"User name": name, "Password": PASSWORD})
        self.click("Sign in")
        self.expect_state("Live")
        return self

    def sign_out(self):
        self.go("settings")
        self.click("Sign out")
        self.expect_text("Sign out?")
        self.click("Sign out")
        self.expect_text("User name")

    def open_topic(self, name):
        self.go("")
        self.page.locator(".topic-name").get_by_text(name, exact=True).click()
        expect(self.page.locator(".detail-pane h1")).to_have_text(name)
        # The list is laid out a moment after its heading, and cannot be scrolled until then.
        expect(self.page.locator(".feed article, .feed .empty").first).to_be_visible()
        return self

    def unlock(self, route="operator"):
        self.go(route)
        self.fill({"Operator's token": ADMIN_TOKEN})
        self.click("Unlock")

    def go(self, route):
        """Returns when the app has left the page before, so that no later step can find that one."""
        address = f"{self.url}/app/#/{route}"
        if not self.page.url.startswith(f"{self.url}/app/"):
            self.page.goto(address)
            return
        self.page.evaluate(
            """address => new Promise(resolve => {
                if (location.href === new URL(address).href) return resolve();
                addEventListener("hashchange", () => resolve(), { once: true });
                location.href = address;
            })""",
            address,
        )

    def close_message(self):
        """The app goes back in the history a moment after the sheet has closed, which would undo an earlier step."""
        self.page.keyboard.press("Escape")
        self.until(lambda: "?" not in self.page.url)

    @property
    def front(self):
        """The sheet on top, or else the page."""
        return self.page.locator("body, dialog[open]").last

    def click(self, name, role="button"):
        self.front.get_by_role(role, name=name, exact=True).click()

    def fill(self, values):
        for label, value in values.items():
            field = self.page.get_by_label(label, exact=True).and_(self.page.locator("input, select")).last
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(value)

    def submit(self, label, values):
        """Fills the sheet's form in, and waits until it has been taken."""
        self.fill(values)
        self.click(label)
        expect(self.page.locator("dialog form")).to_have_count(0)

    def expect_state(self, text):
        expect(self.page.get_by_role("status", name="Connection")).to_contain_text(text)

    def expect_text(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    @contextmanager
    def expect_toast(self, text):
        """Waits for a toast that the block causes. A slow test could miss it on the screen, or find an older one."""
        seen = self.page.evaluate_handle("""() => {
            const seen = [];
            new MutationObserver(records => {
                for (const { addedNodes } of records) seen.push(...[...addedNodes].map(toast => toast.textContent));
            }).observe(document.querySelector(".toasts"), { childList: true });
            return seen;
        }""")
        yield
        self.until(lambda: any(text in toast for toast in seen.json_value()))

    @property
    def cards(self):
        return self.page.locator(".feed article")

    def module(self, name, expression, argument=None):
        """Evaluates an expression in which `it` is one of the app's modules."""
        code = f"async argument => {{ const it = await import('{self.url}/app/{name}.js'); return {expression}; }}"
        return self.page.evaluate(code, argument)

    def wait_until_installed(self):
        self.until(lambda: self.page.evaluate("navigator.serviceWorker.controller?.state === 'activated'"))

    def violations(self):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE)
        # Every rule runs, but axe does not describe each element that passes.
        found = self.page.evaluate("async () => (await axe.run({ resultTypes: ['violations'] })).violations")
        return [(item["id"], item["impact"], [node["html"][:200] for node in item["nodes"][:3]]) for item in found]

    def use_push_service(self, facts):
        """Chromium subscribes only at Google. So this one call is replaced, and gives the stand-in's subscription."""
        self.context.grant_permissions(["notifications"])
        self.context.add_init_script(f"""
            PushManager.prototype.subscribe = async ({{ applicationServerKey }}) => {{
                const {{ url, p256dh, auth }} = {json.dumps(facts)};
                const endpoint = `${{url}}/${{applicationServerKey}}/browser`;
                return {{ toJSON: () => ({{ endpoint, keys: {{ p256dh, auth }} }}) }};
            }};""")
        self.page.reload()

    @property
    def worker(self):
        return self.until(lambda: self.context.service_workers)[-1]

    def push(self, payload):
        """Hands a payload to the service worker as Chromium's push service would, and waits until it has done."""
        self.worker.evaluate("""() => {
            self.isPushHandled = false;
            PushEvent.prototype.waitUntil = function (work) {
                ExtendableEvent.prototype.waitUntil.call(this, work.then(() => self.isPushHandled = true));
            };
        }""")
        session, registrations = self.context.new_cdp_session(self.page), []
        session.on(
            "ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"])
        )
        session.send("ServiceWorker.enable")
        registration = self.until(lambda: registrations)[0]["registrationId"]
        session.send(
            "ServiceWorker.deliverPushMessage", {"origin": self.url, "registrationId": registration, "data": payload}
        )
        self.until(lambda: self.worker.evaluate("isPushHandled"))

    def notifications(self):
        """Lists them under the app's own lock, for the reasons that data/notifications.js gives."""
        return self.worker.evaluate("""async () => {
            const shown = await navigator.locks.request("notifications", () => registration.getNotifications());
            return shown.map(({ title, body, actions, requireInteraction }) =>
                ({ title, body, requireInteraction, actions: actions.map(({ title }) => title) }));
        }""")

    def notification_titles(self):
        return [notification["title"] for notification in self.notifications()]

    def tap_notification(self, action):
        """Returns the addresses that the worker has opened in new windows."""
        return self.worker.evaluate(
            """async action => {
                const [notification] =
                    await navigator.locks.request("notifications", () => registration.getNotifications());
                const event = new NotificationEvent("notificationclick", { notification, action });
                // Only an event of the browser's own may be extended, open a window or move the focus.
                const opened = [];
                clients.openWindow = async address => opened.push(address);
                WindowClient.prototype.focus = async () => {};
                await new Promise(resolve => {
                    event.waitUntil = resolve;
                    dispatchEvent(event);
                });
                return opened;
            }""",
            action,
        )
