"""Chromium, as somebody's phone or desktop."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import axe_playwright_python
from playwright.sync_api import expect, sync_playwright

from processes import ADMIN_TOKEN, PASSWORD

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
AXE = (Path(axe_playwright_python.__file__).parent / "axe.min.js").read_text()
# It is loopback all the same, but a browser does not trust it as it does 127.0.0.1.
PLAIN_HOST = "tocsin.test"

PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", 60))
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
        return self

    def unlock(self, route="operator"):
        self.go(route)
        self.fill({"Operator's token": ADMIN_TOKEN})
        self.click("Unlock")

    def go(self, route):
        self.page.goto(f"{self.url}/app/#/{route}")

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
        self.page.evaluate(AXE)
        found = self.page.evaluate("async () => (await axe.run()).violations")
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

    def push(self, payload):
        """Hands a payload to the service worker as Chromium's push service would."""
        session, registrations = self.context.new_cdp_session(self.page), []
        session.on(
            "ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"])
        )
        session.send("ServiceWorker.enable")
        registration = self.until(lambda: registrations)[0]["registrationId"]
        session.send(
            "ServiceWorker.deliverPushMessage", {"origin": self.url, "registrationId": registration, "data": payload}
        )

    def notifications(self):
        return self.context.service_workers[-1].evaluate("""async () => (await registration.getNotifications()).map(
            ({ title, body, actions, requireInteraction }) =>
                ({ title, body, requireInteraction, actions: actions.map(({ title }) => title) }))""")

    def tap_notification(self, action):
        self.context.service_workers[-1].evaluate(
            """async action => {
                const [notification] = await registration.getNotifications();
                const event = new NotificationEvent("notificationclick", { notification, action });
                // Only an event of the browser's own may be extended.
                await new Promise(resolve => {
                    event.waitUntil = work => work.then(resolve, resolve);
                    dispatchEvent(event);
                });
            }""",
            action,
        )
