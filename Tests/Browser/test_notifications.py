"""The page and the service worker, made to act in the orders that a slow device brings about only now and then."""

import pytest
from playwright.sync_api import expect

SHOW = "it.show(await navigator.serviceWorker.ready, argument.title, { tag: 'db1', data: argument })"

# The app's start waits for its storage, and its request for control waits for the registration. Both are held up until
# the worker's message has been dispatched.
HOLD_THE_START = """
    let isTapped = false;
    const tap = new Promise(resolve => navigator.serviceWorker.addEventListener("message", resolve));
    tap.then(() => isTapped = true);
    const { getRegistration } = ServiceWorkerContainer.prototype;
    navigator.serviceWorker.getRegistration = url => tap.then(() => getRegistration.call(navigator.serviceWorker, url));
    indexedDB.open("tocsin").onsuccess = ({ target }) => {
        const settings = target.result.transaction("settings", "readwrite").objectStore("settings");
        const hold = () => isTapped || (settings.count().onsuccess = hold);
        hold();
    };"""

# The replacement comes after the withdrawal has listed what is shown, and gets as far as it can before that goes on.
REPLACE_DURING_WITHDRAWAL = """(async () => {
    const registration = await navigator.serviceWorker.ready;
    // However slow this machine is, the replacement never tires of waiting.
    AbortController.prototype.abort = () => {};
    let replacement, isReplaced = false;
    async function getNotifications() {
        const shown = await registration.getNotifications();
        replacement = it.show(registration, "Down again", { tag: "db1", data: { topicId: "t", messageId: "new" } })
            .then(() => isReplaced = true);
        while (!isReplaced && (await navigator.locks.query()).pending.length === 0);
        return shown;
    }
    await it.withdrawAnswered({ getNotifications }, { isOver: ({ messageId }) => messageId === "old" });
    await replacement;
})()"""


@pytest.fixture
def device(ana, new_device):
    device = new_device(permissions=["notifications"])
    device.wait_until_installed()
    return device


def test_a_tap_reaches_an_app_that_is_still_starting_and_that_the_worker_does_not_control(ana, device):
    message = ana.publish(title="Down")
    device.sign_in("ana").go("settings")
    device.module(
        "data/notifications", SHOW, {"title": "Down", "topicId": message["topicId"], "messageId": message["id"]}
    )
    device.page.add_init_script(HOLD_THE_START)
    # A forced reload leaves a page without its worker, as does loading just when the worker takes control.
    with device.page.expect_event("load"):
        device.context.new_cdp_session(device.page).send("Page.reload", {"ignoreCache": True})
    assert device.page.evaluate("navigator.serviceWorker.controller") is None
    expect(device.page.locator("main")).to_have_count(0)

    assert device.tap_notification("") == []
    device.expect_text("Delivery")
    device.wait_until_installed()


def test_a_tap_opens_the_app_when_only_another_page_of_the_server_is_open(device):
    device.module("data/notifications", SHOW, {"title": "Down", "topicId": "t", "messageId": "m"})
    device.page.goto(f"{device.url}/healthz")
    assert device.tap_notification("") == [f"{device.url}/app/#/topics/t?message=m"]


def test_a_notification_snoozes_its_incident_and_a_storm_leads_to_all_of_them(ana, device):
    first, _ = (ana.publish(title=title, key=title, state="firing") for title in ("db1", "db2"))
    device.sign_in("ana").go("settings")
    page = {"title": "db1", "topicId": first["topicId"], "messageId": first["id"], "incidentId": first["incidentId"]}
    device.module("data/notifications", SHOW, page | {"repeat": True})
    assert device.notifications()[0]["actions"] == ["Acknowledge", "Snooze 30m"]
    device.tap_notification("snooze")
    assert [incident["title"] for incident in ana.items("incidents?state=snoozed")] == ["db1"]

    storm = {"title": "2 incidents", "topicId": "", "messageId": "", "storm": 2}
    device.module("data/notifications", SHOW, storm)
    assert [(shown["title"], shown["actions"]) for shown in device.notifications()] == [("2 incidents", [])]
    assert device.tap_notification("") == []
    device.expect_text("Snoozed until")
    device.module("data/notifications", SHOW, storm)
    device.click("Acknowledge")
    device.until(lambda: not device.notifications())


def test_withdrawing_a_notification_spares_the_one_that_replaces_it(device):
    device.module("data/notifications", SHOW, {"title": "Down", "topicId": "t", "messageId": "old"})
    device.module("data/notifications", REPLACE_DURING_WITHDRAWAL)
    assert device.notification_titles() == ["Down again"]


def test_a_withdrawal_that_hangs_keeps_no_alert_off_the_screen(device):
    hang = "new Promise(isBegun => it.withdrawAnswered({ getNotifications: () => new Promise(() => isBegun()) }))"
    device.module("data/notifications", hang)
    device.module("data/notifications", SHOW, {"title": "Down", "topicId": "t", "messageId": "m"})
    device.page.reload()
    assert device.notification_titles() == ["Down"]
