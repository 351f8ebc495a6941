import csv
import json

from playwright.sync_api import expect

from devices import PHONE
from processes import PASSWORD, Client, until

TEAM = "<b id=planted>ops"
SCHEDULE = "<i id=planted>24/7?"


def make_team(device):
    """Begins as the operator of an empty cluster, and ends as ana, who manages a team."""
    device.click("as the operator", "link")
    device.unlock("operator/users")
    for name in ("ben", "ana"):
        device.click("Invite")
        device.submit("Make a link", {"Name": name})
        link = device.front.locator("pre").inner_text()
        device.click("Close")
    device.click("Teams", "link")
    device.click("New team")
    device.expect_text("First manager")
    device.submit("Create", {"Name": TEAM})
    device.expect_text("Also manages the team")
    device.click("Lock")
    device.go(link.split("#/")[1])
    device.fill({"New password": PASSWORD, "Once more": PASSWORD})
    device.click("Set the password")
    device.expect_state("Live")


def test_a_new_team_is_led_to_a_page_for_whoever_is_on_call(stage, new_device):
    folder, service = stage.stand_in("webpush")
    stage.start_cluster(1, "--ca-file", folder / "ca.pem", "--push-allow", service["url"][8:])
    device = new_device(**PHONE)
    device.use_push_service(service)
    page = device.page
    make_team(device)
    device.click("On call", "link")
    expect(page.get_by_role("link", name="Operator")).to_have_count(0)
    device.click(f"Set up {TEAM}", "link")

    device.click("Add: Add your colleagues")
    device.submit("Add", {"User": "ben"})
    device.click("Make: Make a rotation")
    device.click("Move ben up")
    device.submit("Save", {"Name": SCHEDULE})
    device.click("Make: Make a topic that pages it")
    device.submit("Create", {"Name": "alerts"})
    device.expect_text("yet to turn notifications on: ben")
    device.wait_until_installed()
    device.click("Turn on: Have a device ring")
    expect(page.get_by_role("listitem").filter(has_text="ana (you)")).not_to_contain_text("Unreachable")
    assert device.violations() == []

    page.get_by_role("region", name="On call now").get_by_role("link").click()
    expect(page.locator(".on-call-now strong")).to_have_text("ben")
    page.locator(".shift:enabled", has_text="ben").first.click()
    device.submit("Override", {})
    expect(page.locator(".on-call-now strong")).to_have_text("ana")
    assert device.violations() == []
    expect(page.locator("#planted")).to_have_count(0)

    device.click("Back", "link")
    device.click("Send: Send a test page")
    device.submit("Page now", {})
    device.expect_text("Paging ana now")

    def pushed_page():
        lines = (folder / "received.jsonl").read_text().split("\n")[:-1]
        pushes = (json.loads(line).get("payload", "") for line in lines)
        return next((push for push in pushes if '"title":"Test page"' in push), None)

    until((folder / "received.jsonl").exists)
    device.push(until(pushed_page))
    assert "Test page" in device.notification_titles()

    ana = Client(stage.url, stage.admin.send("POST", "users/ana/tokens", label="Test")["token"])
    until(lambda: ana.send("GET", "reports")["people"])
    device.go("reports")
    with page.expect_download() as download:
        device.click("CSV of people")
    (person,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert "ana" in person.values()
    device.go(f"audit/{stage.admin.items('teams')[0]['id']}")
    device.expect_text("Override created")
    expect(page.locator("#planted")).to_have_count(0)
