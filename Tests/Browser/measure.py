"""Measures the web app with a long feed, at a phone's size.

BINARY=.build/release/tocsin .build/python/bin/python Tests/Browser/measure.py [MESSAGES]
"""

import sys
import tempfile
import time
from pathlib import Path

from devices import PHONE, Device, chromium
from processes import Stage

SCROLL = """async speed => {
    const feed = document.querySelector(".feed"), times = [];
    while (times.length <= 600) {
        times.push(await new Promise(requestAnimationFrame));
        feed.scrollTop += speed / 60;
    }
    const gaps = times.slice(1).map((time, index) => time - times[index]).sort((a, b) => a - b);
    return `median ${gaps[300].toFixed(1)} ms, p99 ${gaps[593].toFixed(1)} ms, longest ${gaps[599].toFixed(1)} ms`;
}"""


def timed(label, work):
    start = time.monotonic()
    work()
    print(f"{label}: {time.monotonic() - start:.2f} s")


def measure(browser, stage, count):
    stage.start_cluster()
    ana = stage.user("ana")
    topic = stage.fill_topic(ana, count)
    device = Device(browser, stage.url, **PHONE)
    timed("First sync", lambda: device.sign_in("ana"))
    device.open_topic(topic["name"])
    timed("Opening from the store", lambda: (device.page.reload(), device.cards.first.wait_for()))
    device.expect_state("Live")
    session = device.context.new_cdp_session(device.page)
    for slowdown in (1, 4):
        session.send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        for speed in (600, 6000):
            print(f"Frames at {speed} px/s, CPU slowed {slowdown} times: {device.page.evaluate(SCROLL, speed)}")
    session.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    device.page.locator(".feed").evaluate("feed => feed.scrollTop = 0")
    timed(
        "A new message", lambda: (ana.publish(topic["id"], title="Fresh"), device.cards.get_by_text("Fresh").wait_for())
    )
    timed("A first search", lambda: (device.fill({"Search": "no such text"}), device.expect_text("0 matches")))
    session.send("HeapProfiler.collectGarbage")
    print(f"Heap: {session.send('Runtime.getHeapUsage')['usedSize'] / 2**20:.0f} MiB")


with chromium() as browser, tempfile.TemporaryDirectory() as folder:
    stage = Stage(Path(folder))
    try:
        measure(browser, stage, int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
    finally:
        stage.close()
