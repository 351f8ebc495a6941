import base64
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from devices import PHONE, PLAIN_HOST, cut_off, reconnect
from processes import PASSWORD, REPOSITORY, Client, until

PAGE = {"title": "db1 is down", "priority": 5, "key": "db1", "state": "firing"}


def test_an_alert_is_read_and_acknowledged_offline_and_a_second_browser_learns_of_it(stage, new_device):
    stage.start_cluster(3)
    ana, _, balancer = stage.user("ana"), stage.user("ben"), stage.balancer()
    ana.publish(body="Earlier")
    ana.send("PUT", "topics/alerts/members/ben", role="reader")
    phone = new_device(balancer.url, **PHONE).sign_in("ana").open_topic("alerts")
    desk = new_device(stage.nodes[2].url).sign_in("ben").open_topic("alerts")
    ana.publish(**PAGE)
    phone.expect_text("Acknowledge")
    phone.wait_until_installed()

    cut_off(phone, balancer)
    phone.page.goto(f"{balancer.url}/")
    phone.open_topic("alerts").expect_text("db1 is down")
    phone.click("Acknowledge")
    phone.expect_text("Acknowledged here")
    phone.page.reload()
    phone.expect_text("Acknowledged here")
    phone.expect_state("to send")
    assert ana.takers() == {}
    expect(desk.cards.first.get_by_role("button", name="Acknowledge")).to_be_visible()

    reconnect(phone, balancer)
    for device in (desk, phone):
        device.expect_text("Taken by ana")
        expect(device.cards.get_by_role("button", name="Acknowledge")).to_have_count(0)
    until(lambda: "db1" in [change["data"].get("key") for change in ana.changes("read")])


def test_the_feed_misses_nothing_when_the_node_behind_the_balancer_is_killed(stage, new_device):
    stage.start_cluster(3)
    sender = Client(stage.nodes[2].url, stage.user("ana").token)
    sent = [sender.publish(body="0")["id"]]
    device = new_device(stage.balancer().url, viewport={"width": 1000, "height": 6000})
    device.sign_in("ana").open_topic("alerts")
    for number in range(1, 60):
        if number in (20, 40):
            stage.nodes[number // 20 - 1].kill()
        sent.append(sender.publish(body=str(number))["id"])
        if number in (15, 35):
            expect(device.cards).to_have_count(number + 1)
    expect(device.cards).to_have_count(60)
    assert sorted(device.cards.evaluate_all("cards => cards.map(card => card.dataset.key)")) == sorted(sent)
    device.expect_state("Live")


def test_a_refused_acknowledgement_is_shown_and_can_be_tried_again(stage, ana, new_device):
    stage.user("ben")
    ana.publish(**PAGE)
    ana.send("PUT", "topics/alerts/members/ben", role="reader")
    balancer = stage.balancer()
    device = new_device(balancer.url).sign_in("ben").open_topic("alerts")
    device.expect_text("Acknowledge")
    cut_off(device, balancer)
    device.click("Acknowledge")
    ana.send("DELETE", "topics/alerts/members/ben")
    reconnect(device, balancer)
    device.expect_text("The server refused 1 answer")
    device.expect_text("No such topic")
    # Nothing of the topic stays on the device but the fact that it is gone.
    stored = "(await it.load()).changes.map(({ kind, deleted }) => [kind, deleted])"
    device.until(lambda: device.module("data/store", stored) == [["topic", True]])

    ana.send("PUT", "topics/alerts/members/ben", role="reader")
    device.expect_text("db1 is down")
    device.click("Try again")
    device.expect_text("Taken by ben")
    expect(device.page.locator(".banner")).to_have_count(0)


def test_a_message_from_before_an_unseen_leave_and_rejoin_is_still_news(stage, ana, new_device):
    ben = stage.user("ben")
    ana.publish(body="Welcome")
    ana.send("PUT", "topics/alerts/members/ben", role="reader")
    balancer = stage.balancer()
    device = new_device(balancer.url).sign_in("ben").open_topic("alerts")
    device.expect_text("Welcome")
    device.go("settings")
    device.expect_text("Blocked people")
    cut_off(device, balancer)
    ana.publish(body="Owed", priority=4)
    ana.send("DELETE", "topics/alerts/members/ben")
    ana.send("PUT", "topics/alerts/members/ben", role="reader")
    with device.expect_toast("Owed"):
        reconnect(device, balancer)

    device.click("Block somebody")
    device.submit("Block", {"User": "ana"})
    device.until(lambda: ben.items("topics") == [])


def test_signing_out_wipes_every_tab_and_ends_the_token(ana, new_device):
    ana.publish(body="A secret")
    device = new_device().sign_in("ana")
    other = device.new_tab()
    expect(other.get_by_text("A secret")).to_be_visible()
    device.unlock()
    device.expect_text("The one node is up")
    device.sign_out()
    expect(other.get_by_label("User name")).to_be_visible()
    assert device.module("data/store", "it.load()") == {"position": None, "changes": []}
    assert device.page.evaluate("sessionStorage.length + localStorage.length") == 0
    assert [token["label"] for token in ana.items("tokens")] == ["Command line"]


def test_signing_out_offline_says_what_is_lost_and_wipes_all_the_same(stage, ana, new_device):
    ana.publish(**PAGE)
    balancer = stage.balancer()
    device = new_device(balancer.url).sign_in("ana")
    device.wait_until_installed()
    cut_off(device, balancer)
    device.click("Acknowledge")
    device.go("settings")
    device.click("Sign out")
    device.expect_text("It still has 1 answer to send")
    device.click("Sign out")
    device.expect_text("the server could not be told")
    assert device.module("data/outbox", "it.items()") == []


def test_an_ended_sign_in_keeps_the_outbox_for_the_same_user_alone(stage, ana, new_device):
    stage.user("ben")
    ana.publish(**PAGE)
    device = new_device().sign_in("ana")
    stage.admin.send("PATCH", "users/ana", password=PASSWORD)
    device.expect_state("Signed out")
    device.click("Acknowledge")
    device.click("Sign in again", "link")
    device.sign_in("ana").expect_text("Taken by ana")
    session = device.module("data/database", "it.setting('session')")
    device.go("sign-in")
    device.sign_in("ben").expect_text("Send your first alert")

    # A tab of ana's that has yet to reload can neither go on syncing nor store a late answer.
    with pytest.raises(Exception, match="ana is no longer signed in"):
        device.module("model/account", "new it.Account(argument).load()", session)
    device.module("data/outbox", "it.remove({ id: 1 }, [{ kind: 'read', id: 'm', version: '', data: {} }])")
    assert device.module("data/store", "(await it.load()).changes") == []


def test_a_newer_store_is_refused_untouched(ana, new_device):
    ana.publish(body="Kept")
    device = new_device().sign_in("ana")
    count = """version => new Promise(resolve => indexedDB.open("tocsin", version).onsuccess = ({ target }) =>
        target.result.transaction("changes").objectStore("changes").count().onsuccess = ({ target }) =>
            resolve(target.result))"""
    assert device.page.evaluate(count, 3) == 2
    device.page.reload()
    device.expect_text("from a newer Tocsin")
    assert device.page.evaluate(count, 3) == 2


def test_a_full_disk_stops_neither_alerts_nor_answers(stage, ana, new_device):
    ana.publish(body="Earlier")
    device = new_device().sign_in("ana")
    device.page.evaluate("""() => {
        const refuse = () => { throw new DOMException("No room.", "QuotaExceededError"); };
        Object.assign(IDBObjectStore.prototype, { put: refuse, add: refuse });
    }""")
    ana.publish(**PAGE)
    device.expect_text("not kept for offline use")
    device.click("Acknowledge")
    device.expect_text("Taken by ana")
    assert ana.takers() == {"db1 is down": "ana"}


def test_it_works_under_a_prefix_and_over_plain_http(stage, ana, new_device):
    ana.publish(body="Hello")
    balancer = stage.balancer("/pager")
    prefixed = new_device(balancer.url).sign_in("ana")
    prefixed.wait_until_installed()
    cut_off(prefixed, balancer)
    prefixed.page.reload()
    prefixed.expect_text("Hello")

    plain = new_device(stage.url.replace("127.0.0.1", PLAIN_HOST)).sign_in("ana")
    plain.expect_text("Hello")
    plain.go("settings")
    plain.expect_text("only over HTTPS")


def test_it_is_installable_and_its_files_are_served_with_care(stage, ana, new_device):
    device = new_device()
    device.wait_until_installed()
    session = device.context.new_cdp_session(device.page)
    assert session.send("Page.getAppManifest")["errors"] == []
    obstacles = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {obstacle["errorId"] for obstacle in obstacles} <= {"in-incognito"}

    with httpx.Client(base_url=stage.url, trust_env=False) as http:
        page = http.get("/app")
        assert "default-src 'none'" in page.headers["Content-Security-Policy"] and "set-cookie" not in page.headers
        assert page.headers["Content-Encoding"] == "gzip"
        assert "Content-Encoding" not in http.get("/app", headers={"Accept-Encoding": "gzip;q=0"}).headers
        assert http.get("/app/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304
        for missing in ("/app/nothing.js", "/app/%2e%2e/Package.swift", "/app/ui"):
            assert http.get(missing).status_code == 404


def test_a_late_acknowledgement_does_not_take_a_page_that_was_never_seen(stage, ana, new_device):
    ana.publish(**PAGE | {"priority": 4})
    balancer = stage.balancer()
    device = new_device(balancer.url).sign_in("ana")
    cut_off(device, balancer)
    device.click("Acknowledge")
    device.expect_state("to send")
    ana.publish(**PAGE | {"title": "db2 is down too"})
    reconnect(device, balancer)
    device.expect_text("db2 is down too")
    device.until(lambda: not device.module("data/outbox", "it.items()"))
    assert [incident["state"] for incident in ana.items("incidents")] == ["open"]
    device.page.reload()
    device.expect_text("1 not yet acknowledged")


def test_a_failing_acknowledgement_is_shown_and_tried_again_and_holds_up_no_other_topic(ana, new_device):
    ana.publish("healthy", **PAGE | {"title": "healthy"})
    troubled = ana.publish("troubled", **PAGE | {"title": "troubled"})["incidentId"]
    device = new_device(service_workers="block").sign_in("ana")
    refusal = {"status": 503, "code": "unavailable", "detail": "Out of reach."}
    device.page.route(f"**/{troubled}/ack", lambda route: route.fulfill(status=503, json=refusal))
    for title in ("troubled", "healthy"):
        device.cards.filter(has_text=title).get_by_role("button", name="Acknowledge").click()
    device.until(lambda: ana.takers() == {"healthy": "ana"})
    device.expect_state("to send")
    device.page.unroute_all()
    device.until(lambda: len(ana.takers()) == 2)


def test_a_new_release_reaches_an_installed_app(stage, ana, new_device):
    device = new_device().sign_in("ana")
    device.wait_until_installed()
    source = (REPOSITORY / "Sources/Edge/WebApp/Files/topics/welcome.js").read_bytes()
    old, new = (base64.b64encode(text) for text in (source, source.replace(b"first alert", b"FIRST alarm")))
    node, upgraded = stage.nodes[0], stage.folder / "upgraded"
    upgraded.write_bytes(Path(node.command[0]).read_bytes().replace(old, new))
    upgraded.chmod(0o700)
    node.kill()
    node.command[0] = str(upgraded)
    node.start()
    stage.settle()
    upgraded.unlink()
    device.page.evaluate("async () => { await (await navigator.serviceWorker.ready).update() }")
    device.click("Reload")
    device.expect_text("FIRST alarm")
    assert device.page.evaluate("async () => (await caches.keys()).length") == 1
