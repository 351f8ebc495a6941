import pytest
from playwright.sync_api import expect

from devices import DESKTOP, PHONE
from processes import PASSWORD, free_port, from_now
from tour import populate, screens

MARKUP = "<img src=x onerror=alert(1)><b id=planted>"
SCRIPT = "javascript:alert(1)"


def expect_only_text(device, count=1):
    page = device.page
    device.until(lambda: device.front.inner_text().count(MARKUP) >= count)
    expect(page.locator("#planted, main img, dialog img, body script, iframe")).to_have_count(0)
    assert page.evaluate("[...document.links].filter(link => !/^https?:$/.test(link.protocol)).length") == 0


def test_markup_and_scripts_stay_text_in_every_field(stage, new_device):
    stage.start_cluster(1, "--push-allow", receiver := f"127.0.0.1:{free_port()}")
    owner = stage.user(MARKUP)
    topic = owner.send("POST", "topics", name=MARKUP)["id"]
    links = f"[a]({SCRIPT}) [b](JaVa\tScRiPt:alert(1)) <{SCRIPT}> ![c](data:text/html,x) {SCRIPT}"
    actions = [{"action": "view", "label": MARKUP, "url": SCRIPT}, {"action": "copy", "label": MARKUP, "value": "x"}]
    fields = {"title": MARKUP, "tags": [MARKUP], "url": SCRIPT, "key": MARKUP, "actions": actions}
    # The server itself refuses any other scheme in these two.
    file = f"http://{receiver}/{MARKUP}"
    fields |= {"attachment": {"name": MARKUP, "url": file}, "icon": file, "state": "firing"}
    owner.publish(topic, body=f"{MARKUP} {links}", **fields)
    body = f'**{MARKUP}**\n- `{MARKUP}`\n\n> [{MARKUP}](https://example.com/"onclick=alert(1))\n\n{links}'
    message = owner.publish(topic, body=body, markdown=True, **fields)
    owner.send("PUT", f"topics/{topic}/messages/{message['id']}/ack")
    owner.send("POST", f"incidents/{message['incidentId']}/notes", text=f"{MARKUP} {links}")
    owner.send(
        "POST", f"topics/{topic}/silences", end=from_now(3600), reason=MARKUP, match={"key": MARKUP, "tags": [MARKUP]}
    )
    owner.send("POST", "tokens", label=MARKUP, scope="publish", topics=[topic])
    owner.send("POST", "devices", platform="webhook", token=f"http://{receiver}/", label=MARKUP)
    ping = owner.send("PUT", f"topics/{topic}/checks/{MARKUP}", periodSeconds=600)["pingUrl"]
    owner.http.post(ping, content=MARKUP).raise_for_status()
    escaped = MARKUP.replace(" ", "\\ ")
    tag = escaped.replace("=", "\\=")
    owner.http.post("write", content=f'{escaped},host={tag} {tag}="{MARKUP}"').raise_for_status()
    owner.send("PUT", f"topics/{topic}/rules/{MARKUP}", measurement=MARKUP, field=MARKUP, statistic="noData")

    device = new_device()
    device.fill({"User name": MARKUP, "Password": PASSWORD})
    device.click("Sign in")
    for route, count in (
        ("", 5),
        (f"topics/{topic}", 12),
        (f"topics/{topic}?message={message['id']}", 15),
        (f"topics/{topic}/settings", 8),
        ("checks", 2),
        ("metrics", 7),
        ("settings", 4),
    ):
        device.expect_state("Live")
        device.go(route)
        expect_only_text(device, count)
    device.unlock("operator/users")
    device.expect_text("Manage")
    expect_only_text(device)


@pytest.mark.parametrize("options", [{**PHONE, "color_scheme": "light"}, {**DESKTOP, "color_scheme": "dark"}])
def test_axe_finds_nothing_on_any_screen_and_nothing_is_too_wide(stage, new_device, options):
    stage.start_cluster(3)
    populate(stage)
    device, found = new_device(**options), {}
    too_wide = (
        "[...document.querySelectorAll('html, .scroller, .sheet-body')].some(it => it.scrollWidth > it.clientWidth)"
    )
    for name in screens(device):
        found[name] = device.violations() + ["too wide"] * device.page.evaluate(too_wide)
    stage.nodes[2].kill()
    device.expect_text("node3 is down")
    found["cluster-down"] = device.violations()
    assert {name: violations for name, violations in found.items() if violations} == {}


def test_the_checks_themselves_can_fail(ana, new_device):
    device = new_device()
    device.expect_text("User name")
    device.page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert [name for name, *_ in device.violations()] == ["button-name"]
    with pytest.raises(Exception, match="TrustedHTML"):
        device.page.evaluate("document.body.innerHTML = '<b>'")
    device.until(lambda: device.faults).clear()


def test_a_page_is_answered_by_keyboard_alone(ana, new_device):
    ana.publish(title="db1 is down", key="db1", state="firing")
    device = new_device()
    keyboard = device.page.keyboard

    def tab_to(text):
        for _ in range(30):
            keyboard.press("Tab")
            if text in device.page.evaluate(
                "document.activeElement.matches('a, button') ? document.activeElement.textContent : ''"
            ):
                return
        raise AssertionError(f"{text} cannot be reached")

    device.expect_text("User name")
    for text in ("ana", PASSWORD):
        keyboard.press("Tab")
        keyboard.type(text)
    keyboard.press("Enter")
    device.expect_state("Live")
    tab_to("db1 is down")
    keyboard.press("Enter")
    device.expect_text("That is all")
    expect(device.cards).to_have_count(1)
    tab_to("Acknowledge")
    ana.publish(body="The focus stays where it is")
    expect(device.page.get_by_text("New message: The focus stays")).to_be_attached()
    expect(device.cards).to_have_count(2)
    keyboard.press("Enter")
    device.expect_text("Taken by ana")
    assert device.page.evaluate("document.activeElement.closest('.feed') !== null")
