"""An incident's life after its first push, as people answer it in the app."""

from playwright.sync_api import expect

from devices import PHONE, cut_off, reconnect
from processes import until


def fire(user, title, topic="alerts", **fields):
    """Returns the incident's id."""
    return user.publish(topic, **{"title": title, "key": title, "state": "firing", **fields})["incidentId"]


def states(user):
    return {incident["title"]: incident["state"] for incident in user.items("incidents")}


def notes(user, incident):
    timeline = user.send("GET", f"incidents/{incident}")["timeline"]
    return [entry["text"] for entry in timeline if entry["event"] == "noted"]


def test_an_incident_is_answered_in_every_way_and_its_timeline_says_by_whom(stage, ana, new_device):
    stage.user("ben")
    incident = fire(ana, "db1 is down")
    ana.send("PUT", "topics/alerts/members/ben", role="reader")
    device = new_device().sign_in("ben")
    device.click("db1 is down", "link")
    timeline = device.page.get_by_role("region", name="Timeline")

    device.click("Acknowledge")
    expect(timeline).to_contain_text("Acknowledged by ben")
    device.click("Take back")
    expect(timeline).to_contain_text("Taken back by ben")
    device.click("Snooze")
    device.fill({"Or for": "2d"})
    device.click("Snooze")
    device.expect_text("A snooze lasts from 5s to 1d")
    device.submit("Snooze", {"Or for": "2h"})
    expect(timeline).to_contain_text("Snoozed by ben")
    assert states(ana) == {"db1 is down": "snoozed"}
    device.click("Assign")
    device.submit("Assign", {"To": "ana"})
    expect(timeline).to_contain_text("Assigned by ben")
    assert ana.send("GET", f"incidents/{incident}")["assignee"]["name"] == "ana"
    ana.send("POST", f"incidents/{incident}/notes", text="The disk is full.")
    expect(timeline).to_contain_text("The disk is full.")
    device.click("Resolve")
    device.submit("Resolve", {})
    expect(timeline).to_contain_text("Resolved by ben")
    expect(device.front.get_by_role("group", name="Actions").get_by_role("button")).to_have_text(["Note"])

    device.close_message()
    device.expect_text("No active incidents")
    device.fill({"State": "resolved"})
    expect(device.cards).to_contain_text(["db1 is down"])


def test_many_incidents_are_filtered_and_answered_at_once(ana, new_device):
    for number in range(6):
        fire(ana, f"Host {number}")
    fire(ana, "Slow", "shop")
    # A paging rule makes no incident of what came before it.
    ana.publish(title="Ordinary", priority=4)
    ana.send("PATCH", "topics/alerts", paging={"priority": 4, "repeatSeconds": 600})
    device = new_device(**PHONE).sign_in("ana")
    device.expect_text("7 active incidents")
    device.go("incidents")
    device.fill({"Topic": "alerts"})
    device.expect_text("6 are open")
    device.click("Acknowledge all")
    fire(ana, "Unseen")
    device.expect_text("7 are open")
    device.submit("Acknowledge", {})
    expected = {f"Host {number}": "acknowledged" for number in range(6)} | {"Slow": "open", "Unseen": "open"}
    device.until(lambda: states(ana) == expected)

    device.fill({"Topic": "All topics", "State": "open"})
    expect(device.cards.get_by_role("heading")).to_have_text(["Unseen", "Slow"])
    device.fill({"State": "active"})
    device.click("Select")
    for title in ("Slow", "Host 5"):
        device.click(title, "checkbox")
    device.expect_text("2 selected")
    device.click("Resolve")
    device.submit("Resolve", {})
    device.until(lambda: states(ana) == expected | {"Slow": "resolved", "Host 5": "resolved"})
    device.open_topic("alerts")
    expect(device.cards.filter(has_text="Ordinary")).to_have_count(1)
    expect(device.cards.filter(has_text="Ordinary").locator(".badge, button")).to_have_count(0)


def test_answers_made_offline_are_sent_in_order_and_a_note_whose_reply_is_lost_counts_once(stage, ana, new_device):
    incident = fire(ana, "db1 is down")
    ana.send("POST", f"incidents/{incident}/notes", text="Seen before")
    balancer = stage.balancer()
    device = new_device(balancer.url, service_workers="block", **PHONE).sign_in("ana")
    device.go(f"incidents?incident={incident}")
    device.until(lambda: device.module("data/store", "it.find('history', argument)", incident))
    device.close_message()
    cut_off(device, balancer)
    device.click("db1 is down", "link")
    device.expect_text("Seen before")
    device.click("Acknowledge")
    device.click("Take back")
    device.click("Note")
    device.submit("Add note", {"Note": "On the train"})
    device.click("Snooze")
    device.submit("1h", {})
    expect(device.page.get_by_text("Not sent yet")).to_have_count(4)
    assert states(ana) == {"db1 is down": "open"}

    def lose_the_reply(route):
        route.fetch()
        route.fulfill(status=503, json={"status": 503, "code": "unavailable", "detail": "Out of reach."})

    device.page.route("**/notes", lose_the_reply, times=1)
    device.close_message()
    reconnect(device, balancer)
    device.expect_text("Snoozed until")
    timeline = ana.send("GET", f"incidents/{incident}")["timeline"]
    answers = [entry["event"] for entry in timeline if "by" in entry and entry["event"] != "raised"]
    assert answers == ["noted", "acknowledged", "unacknowledged", "noted", "snoozed"]
    assert notes(ana, incident) == ["Seen before", "On the train"]


def test_silences_are_made_booked_and_ended(ana, new_device):
    topic = ana.publish(body="Hello")["topicId"]
    device = new_device(timezone_id="UTC").sign_in("ana")
    device.go(f"topics/{topic}/settings")
    device.click("New silence")
    device.submit("Silence", {"Reason": "Upgrade", "Only the key": "db1", "Only with the tags": "db, eu"})
    device.click("New silence")
    device.fill({"Begins": "later", "Begins at": "2001-01-01T02:00", "Lasts": "2h", "Reason": "Move"})
    device.click("Silence")
    device.expect_text("still to come")
    start = device.page.evaluate("new Date(Date.now() + 3 * 86400000).toISOString().slice(0, 10)")
    device.submit("Silence", {"Begins at": f"{start}T02:00"})
    device.expect_text("Booked")
    silences = {silence["reason"]: silence for silence in ana.items(f"topics/{topic}/silences")}
    assert silences["Upgrade"]["match"] == {"key": "db1", "tags": ["db", "eu"]}
    assert [silences["Move"][edge] for edge in ("start", "end")] == [f"{start}T0{hour}:00:00.000Z" for hour in (2, 4)]

    fire(ana, "db1", tags=["db", "eu"], priority=5)
    device.open_topic("alerts").expect_text("Partly silenced until")
    silenced = device.cards.get_by_text("Silenced", exact=True)
    expect(silenced).to_have_count(1)
    device.click("Topic settings", "link")
    device.click("End Upgrade")
    device.submit("End", {})
    until(lambda: [silence["reason"] for silence in ana.items(f"topics/{topic}/silences")] == ["Move"])
    device.open_topic("alerts").expect_text("Acknowledge")
    expect(silenced).to_have_count(0)
