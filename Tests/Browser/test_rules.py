"""The app's pure modules, run in the browser."""

import pytest

from devices import Device
from processes import Stage

MARKDOWN = {
    "**a** *b* _c_ ~~d~~ `*e*`": "<p><strong>a</strong> <em>b</em> <em>c</em> <s>d</s> <code>*e*</code></p>",
    "snake_case_name 2 * 3 * 4 \\*a\\*": "<p>snake_case_name 2 * 3 * 4 *a*</p>",
    "# Head\r\n\r\n> quoted\n---": "<p><strong>Head</strong></p><blockquote><p>quoted</p></blockquote><hr>",
    "3. a\n   - b\n4. c": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>',
    "```sh\n**a** <b>\n```\nb": "<pre>**a** &lt;b&gt;</pre><p>b</p>",
    "|a|b|\n|-|-|\n|1|2|": '<table tabindex="0"><thead><tr><th>a</th><th>b</th></tr></thead>'
    "<tbody><tr><td>1</td><td>2</td></tr></tbody></table>",
    "[a](http://x.test/b_(c)) ![](http://x.test/i)": '<p><a href="http://x.test/b_(c)">a</a> '
    '<a href="http://x.test/i">http://x.test/i</a></p>',
    "(see http://x.test/a_b_c).": '<p>(see <a href="http://x.test/a_b_c">http://x.test/a_b_c</a>).</p>',
    "[a](javascript:alert(1)) [b](//x.test)": "<p>[a](javascript:alert(1)) [b](//x.test)</p>",
}
RENDER = """it.markdown(argument).map(block => block.outerHTML).join("").replace(/ (title|target|rel)="[^"]*"/g, "")"""


@pytest.fixture(scope="module")
def shared_device(browser, tmp_path_factory):
    """These tests change nothing, so one node and one page serve them all."""
    stage = Stage(tmp_path_factory.mktemp("rules"))
    try:
        stage.start_cluster()
        device = Device(browser, stage.url)
        yield device
        device.context.close()
    finally:
        stage.close()


@pytest.fixture
def device(shared_device):
    yield shared_device
    assert shared_device.faults == []


def test_markdown(device):
    assert {text: device.module("ui/markdown", RENDER, text) for text in MARKDOWN} == MARKDOWN
    for unit in ("> ", "- ", "*a ", "**a ", "[a](", "|", "-", "`", " ", "_a ", "http://", "- a\n"):
        text = "x\n" + unit * (256 * 1024 // len(unit))
        assert device.module("ui/markdown", "it.markdown(argument)[0].textContent[0]", text) == "x"


def test_times_are_read_as_people_type_them(device):
    read = "(() => { try { return it.parseDuration(argument, 'Every') } catch ({ message }) { return message } })()"
    good = {"90s": 90, " 1H 30min ": 5400, "1,5 h": 5400, ".5m": 30, "2 days": 172800, "1w": 604800, "0": 0, "": None}
    assert {text: device.module("ui/format", read, text) for text in good} == good
    for text in ("5", "-5m", "5ms", "1 month", "1,000s", "1h30", "soon"):
        assert device.module("ui/format", read, text).startswith("Every: give a time with its unit"), text


def test_a_copy_is_the_same_whatever_the_order_of_its_changes_and_has_a_limit(device):
    outcome = device.module(
        "model/inbox",
        """(() => {
            const topic = { id: "t", name: "t" };
            const stored = (kind, id, version, data) => ({ kind, id, version, data, epoch: "e", storedAt: Date.now() });
            const message = (id, version, time, expiresAt) => stored("message", `${id}`, version,
                { id: `${id}`, topicId: "t", body: version, createdAt: new Date(time).toISOString(), expiresAt });
            const changes = [
                stored("topic", "t", "1", topic), message("a", "1", 1), message("a", "2", 3), message("b", "1", 2),
                message("c", "1", 4), stored("message", "c", "2"), message("d", "1", 5, "2001-01-01T00:00:00.000Z"),
                stored("read", "b", "1", { topicId: "t" }), stored("future", "x", "1", {}),
            ];
            const views = new Set();
            for (let round = 0, seed = 1; round < 200; round++) {
                const inbox = new it.Inbox();
                const draw = () => (seed = seed * 48271 % 2147483647);
                const shuffled = [...changes, ...changes].map(change => [draw(), change]).sort(([a], [b]) => a - b);
                for (const [, change] of shuffled) { inbox.apply([change]); inbox.summary(topic); }
                views.add(inbox.entries(topic).map(({ latest }) => latest.id + latest.body) + inbox.total.unreadCount);
            }
            const full = new it.Inbox();
            full.apply([changes[0], ...Array.from({ length: it.MESSAGE_LIMIT + 1 }, (_, n) => message(n, "1", n))]);
            full.tidy();
            return [[...views], full.messageCount, full.entries(topic)[0].id];
        })()""",
    )
    assert outcome == [["a2,b11"], 180_000, "200000"]


def test_a_name_cannot_turn_one_route_into_another(device):
    assert device.module("data/api", "it.path`topics/${argument}/x`", "a/../b?c") == "topics/a%2F..%2Fb%3Fc/x"
    with pytest.raises(Exception, match="cannot be used"):
        device.module("data/api", "it.path`topics/t/checks/${argument}`", "..")
