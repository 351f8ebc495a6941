import json

import pytest
from playwright.sync_api import expect

from processes import until


class Pager:
    """A browser that is subscribed at the stand-in push service, which decrypts what the nodes send."""

    def __init__(self, stage, new_device):
        self.folder, service = stage.stand_in("webpush")
        flags = ["--ca-file", self.folder / "ca.pem", "--push-allow", service["url"][8:]]
        stage.start_cluster(3, *flags, "--push-contact", "mailto:ops@example.com")
        self.ana, self.balancer = stage.user("ana"), stage.balancer()
        self.ana.send("POST", "topics", name="alerts")
        self.device = new_device(self.balancer.url)
        self.device.use_push_service(service)
        self.device.sign_in("ana").go("settings")
        self.device.click("Notifications on this device", "switch")
        expect(self.device.page.locator(".badge", has_text="This device")).to_be_visible()
        stage.until_everywhere(self.ana, "devices")

    def payload(self, text):
        def find():
            lines = (self.folder / "received.jsonl").read_text().split("\n")[:-1]
            return next((sent for line in lines if text in (sent := json.loads(line).get("payload", ""))), None)

        return until(find)

    def deliver(self, text):
        self.device.push(self.payload(text))
        return self.device.notifications()

    def titles(self):
        return self.device.notification_titles()


@pytest.fixture
def pager(stage, new_device):
    return Pager(stage, new_device)


def test_a_push_is_shown_stored_and_acknowledged_with_the_app_closed(pager):
    device = pager.device
    device.page.goto(f"{device.url}/healthz")
    message = pager.ana.publish(title="db1 is down", body="<b>No answer</b>", priority=5, key="db1", state="firing")
    buttons = ["Acknowledge", "Snooze 30m"]
    assert pager.deliver(message["id"]) == [
        {"title": "db1 is down", "body": "<b>No answer</b>", "requireInteraction": True, "actions": buttons}
    ]
    device.until(lambda: device.module("data/store", "it.find('message', argument)", message["id"]))
    device.tap_notification("ack")
    until(lambda: pager.ana.takers() == {"db1 is down": "ana"})
    assert pager.titles() == []

    resolution = pager.ana.publish(title="db1 is back", key="db1", state="resolved")
    assert pager.deliver(resolution["id"])[0]["actions"] == []
    device.page.goto(device.url + json.loads(pager.payload(message["id"]))["notification"]["navigate"])
    device.expect_text("ana · Chrome on Linux")
    device.expect_text("Pushed")
    device.unlock()
    expect(device.page.get_by_role("row", name="Accepted").get_by_role("cell").last).to_have_text("2")


def test_an_acknowledgement_from_a_notification_waits_for_the_network_and_says_so(pager):
    message = pager.ana.publish(title="db1 is down", priority=5)
    pager.deliver(message["id"])
    pager.balancer.kill()
    pager.device.tap_notification("ack")
    assert pager.titles() == ["Not acknowledged yet: db1 is down"]
    pager.balancer.start()
    pager.device.until(lambda: pager.ana.changes("ack") and not pager.titles())


def test_reading_elsewhere_withdraws_a_notification_but_not_a_repeat(pager, stage, new_device):
    message = pager.ana.publish(title="Disk full", priority=4, repeatSeconds=5)
    assert pager.deliver(message["id"])
    desk = new_device(stage.nodes[1].url).sign_in("ana").open_topic("alerts")
    pager.device.until(lambda: not pager.titles())

    pager.deliver('"repeat":true')
    pager.ana.publish(body="Later")
    expect(pager.device.page.locator(".topic-latest")).to_have_text("Later")
    assert pager.titles() == ["Disk full"]
    assert pager.device.tap_notification("") == []
    pager.device.expect_text("Delivery")
    assert pager.deliver('"repeat":true')
    desk.click("Acknowledge")
    pager.device.until(lambda: not pager.titles())


def test_a_device_is_tested_stays_one_and_ends_with_its_switch(pager):
    device = pager.device
    device.click("Test Chrome on Linux")
    assert pager.deliver("test push")[0]["actions"] == []
    before = pager.ana.items("devices")
    with (
        device.page.expect_response(lambda reply: reply.request.method == "POST" and reply.url.endswith("/devices")),
        # The first stream may begin before the app knows its device, and only what a stream brings gets a receipt.
        device.page.expect_response(f"**/stream?*device={before[0]['id']}"),
    ):
        device.page.reload()
    assert pager.ana.items("devices") == before
    device.expect_state("Live")
    with device.page.expect_response("**/receipts") as receipt:
        pager.ana.publish(body="Seen live")
    assert receipt.value.ok
    device.click("Notifications on this device", "switch")
    device.expect_text("No device gets your pushes yet")


def test_a_browser_that_cannot_subscribe_notifies_while_it_is_open(ana, new_device):
    ana.publish(body="History")
    device = new_device(permissions=["notifications"])
    device.context.add_init_script("""
        PushManager.prototype.subscribe = () => Promise.reject(new Error("No push service."));
        Document.prototype.hasFocus = () => false;""")
    device.page.reload()
    device.sign_in("ana").go("settings")
    device.click("Notifications on this device", "switch")
    device.expect_text("Only while Tocsin is open")
    ana.publish(title="News")
    assert device.until(device.notification_titles) == ["News"]


def test_acknowledging_a_page_withdraws_its_follow_up(pager):
    page = pager.ana.publish(title="Down", priority=5, key="db", state="firing")
    assert pager.deliver(pager.ana.publish(title="Details", priority=4, key="db")["id"])
    pager.ana.send("PUT", f"topics/alerts/messages/{page['id']}/ack")
    pager.device.until(lambda: not pager.titles())
