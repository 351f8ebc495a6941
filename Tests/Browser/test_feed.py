from playwright.sync_api import expect

from devices import PHONE
from processes import until

TOP_CARD = """() => {
    const edge = document.querySelector(".feed").getBoundingClientRect().top;
    const card = [...document.querySelectorAll(".feed article")].find(it => it.getBoundingClientRect().bottom > edge);
    return [card.dataset.key, Math.round(card.getBoundingClientRect().top)];
}"""


def test_firing_and_resolved_messages_fold_into_incidents(ana, new_device):
    ana.publish(title="Down", key="db", state="firing")
    device = new_device().sign_in("ana").open_topic("alerts")
    device.expect_text("1 open")
    device.click("Acknowledge")
    device.expect_text("Taken by ana")
    device.expect_text("1 acknowledged")

    ana.publish(title="Still down", key="db", state="firing", priority=4)
    device.expect_text("1 open")
    expect(device.cards).to_contain_text(["Still down"])
    ana.publish(title="Back", key="db", state="resolved")
    device.expect_text("No active incidents")
    expect(device.cards).to_have_count(1)
    for text in ("Resolved", "Back", "3 messages"):
        expect(device.cards).to_contain_text(text)

    ana.publish(title="Down again", key="db", state="firing")
    for title in ("One", "Two"):
        ana.publish(title=title, key="no incident")
    expect(device.cards.get_by_role("heading")).to_have_text(["Two", "One", "Down again", "Back"])
    device.click("Active 1")
    expect(device.cards.get_by_role("heading")).to_have_text(["Down again"])
    device.click("All")
    device.fill({"Search": "still"})
    expect(device.cards.get_by_role("heading")).to_have_text(["Still down"])


def test_search_ignores_case_and_accents_and_days_have_headings(ana, new_device):
    for body in ("Café in der Straße", "disk  full", "full disk", "磁盘已满"):
        ana.publish(body=body)
    ana.publish("other", body="Another disk")
    device = new_device().sign_in("ana").open_topic("alerts")
    expect(device.page.locator(".day").first).to_have_text("Today")
    for query, count in {"CAFE strasse": 1, "disk full": 2, "“disk full”": 1, "磁盘": 1, "dis*": 2, "(": 0}.items():
        device.fill({"Search": query})
        expect(device.cards).to_have_count(count)
    device.go("search")
    device.fill({"Search all topics": "disk"})
    expect(device.cards).to_have_count(3)


def test_a_long_feed_keeps_few_rows_holds_its_place_and_marks_only_what_was_seen(stage, ana, new_device):
    topic = stage.fill_topic(ana, 3000)
    device = new_device(**PHONE).sign_in("ana").open_topic(topic["name"])
    page, feed = device.page, device.page.locator(".feed")
    device.until(lambda: page.title().startswith("(299"))

    feed.evaluate("feed => feed.scrollTop = 100000")
    device.until(lambda: int(feed.locator("li").first.get_attribute("aria-posinset")) > 100)
    place = page.evaluate(TOP_CARD)
    ana.publish(topic["id"], body="The latest\n" * 8)
    device.expect_text("New messages")
    key, top = page.evaluate(TOP_CARD)
    assert key == place[0] and abs(top - place[1]) <= 1
    assert device.cards.count() < 40

    feed.evaluate("feed => feed.scrollTop = feed.scrollHeight")
    expect(page.get_by_text("That is all")).to_be_in_viewport()
    expect(feed.locator("li").last).to_have_attribute("aria-posinset", "3001")
    device.click("New messages")
    expect(device.cards.first).to_contain_text("The latest")
    device.click("Mark all read")
    device.until(lambda: not page.title().startswith("("))
    device.until(lambda: not device.module("data/outbox", "it.items()"))
    assert ana.send("PUT", f"topics/{topic['id']}/read", messageIds=[place[0]])["marked"] == 0


def test_what_expires_or_is_deleted_leaves_the_device(ana, new_device):
    ana.send("POST", "topics", name="brief", retentionSeconds=3600)
    ana.publish("brief", body="Fleeting")
    ana.publish("gone", body="Deleted")
    device = new_device().sign_in("ana")
    device.expect_text("Fleeting")
    ana.send("DELETE", "topics/gone")
    bodies = "(await it.load()).changes.flatMap(({ data }) => data?.body ?? [])"
    until(lambda: device.module("data/store", bodies) == ["Fleeting"])

    # A wrong clock on the device alone deletes nothing.
    device.context.add_init_script("const real = Date.now; Date.now = () => real() + 86400000;")
    device.page.reload()
    device.expect_state("Live")
    device.expect_text("Fleeting")
    assert device.module("data/store", bodies) == ["Fleeting"]


def test_incidents_that_leap_to_the_top_do_not_take_the_reader_along(ana, new_device):
    keys = {ana.publish(title=f"Host {number}", key=str(number), state="firing")["id"]: number for number in range(60)}
    device = new_device(**PHONE).sign_in("ana").open_topic("alerts")
    feed = device.page.locator(".feed")
    feed.evaluate("feed => feed.scrollTop = 4000")
    device.until(lambda: int(feed.locator("li").first.get_attribute("aria-posinset")) > 10)
    top = keys[device.page.evaluate(TOP_CARD)[0]]
    for number in (top - 1, top, top - 3):
        ana.publish(title="Worse", key=str(number), state="firing")
    ana.publish(title="The last")
    expect(feed.locator("li").first).to_have_attribute("aria-setsize", "61")
    expect(device.page.get_by_text(f"Host {top - 2}", exact=True)).to_be_in_viewport()


def test_a_button_that_slides_under_the_finger_takes_no_tap(ana, new_device):
    for title in ("One", "Two"):
        ana.publish(title=title, state="firing")
    device = new_device().sign_in("ana")
    expect(device.cards).to_have_count(2)
    device.cards.first.get_by_role("button").click(trial=True)
    under_the_finger = device.page.evaluate("""() => new Promise(resolve => {
        const button = document.querySelector(".acknowledge"), { x, y } = button.getBoundingClientRect();
        const under = () => document.elementFromPoint(x + 20, y + 20).closest("button, article").tagName;
        new MutationObserver(() => button.isConnected || resolve(under()))
            .observe(document.querySelector(".feed"), { childList: true, subtree: true });
        button.click();
    })""")
    assert under_the_finger == "ARTICLE"
    device.click("Acknowledge")
    device.expect_text("All are answered")


def test_closing_a_message_gives_the_focus_back_and_leaves_no_step_in_the_history(ana, new_device):
    for title in ("Down", "Still down"):
        ana.publish(title=title, key="db", state="firing")
    device = new_device(**PHONE).sign_in("ana").open_topic("alerts")
    details = device.cards.get_by_role("link", name="Details")
    for _ in range(2):
        details.press("Enter")
        device.click("Down", "link")
        expect(device.front.get_by_role("heading", name="Down", exact=True)).to_be_visible()
        device.close_message()
        expect(details).to_be_focused()
    device.page.go_back()
    expect(device.page.locator(".topic")).to_be_visible()
