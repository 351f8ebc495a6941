"""Takes a picture of every screen, on a phone and on a desktop, and puts together those of docs/pictures.

.build/python/bin/python Tests/Browser/screenshots.py FOLDER [light|dark [SCREEN...]]

With the names of screens from tour.py or team_tour.py, it takes only those, and stops after the last of them.
"""

import sys
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

from PIL import Image, ImageDraw

from devices import DESKTOP, PHONE, Device, chromium
from processes import Client, Stage
from team_tour import team_screens
from tour import DISK_ALERT, populate, screens

WANTED = set(sys.argv[3:])


def take(browser, stage, options, save):
    folder, service = stage.stand_in("webpush")
    stage.start_cluster(6, "--ca-file", folder / "ca.pem", "--push-allow", service["url"][8:])
    device = Device(browser, stage.url, device_scale_factor=2, **options)
    device.use_push_service(service)
    stage.user("new")
    device.sign_in("new").expect_text("Send your first alert")
    save(device, "welcome")
    device.sign_out()
    ana = populate(stage)
    senders = [Client(node.url, stage.user(f"sender{index}").token) for index, node in enumerate(stage.nodes[:3])]
    missing = set(WANTED)
    for name in chain(screens(device), team_screens(device, stage, ana)):
        if name == "topics":
            device.go("settings")
            device.click("Notifications on this device", "switch")
            device.expect_text("This device")
            device.go("")
            ana.publish("production", **DISK_ALERT | {"title": "Disk is 98% full on db1"})
            device.page.locator(".toast").wait_for()
            device.page.locator(".toast").wait_for(state="detached")
        save(device, name)
        missing.discard(name)
        if WANTED and not missing:
            return
    device.unlock()
    for second in range(80):
        for index, sender in enumerate(senders if second <= 62 else senders[:2]):
            for _ in range(4 + 3 * index + second // 6 % 3 + (5 if second > 62 else 0)):
                sender.publish(body="Load")
        if second == 62:
            stage.nodes[2].kill()
        device.page.wait_for_timeout(600)
    save(device, "cluster-down")


def compose(folder, target, names, height=1100, gap=36):
    """Puts pictures side by side, with rounded corners."""
    shots = [Image.open(folder / f"{name}.png") for name in names]
    shots = [shot.resize((shot.width * height // shot.height, height), Image.LANCZOS) for shot in shots]
    sheet, left = Image.new("RGBA", (sum(shot.width + gap for shot in shots) - gap, height)), 0
    for shot in shots:
        box, mask = (0, 0, shot.width - 1, height - 1), Image.new("L", shot.size)
        ImageDraw.Draw(mask).rounded_rectangle(box, 20, fill=255)
        ImageDraw.Draw(shot).rounded_rectangle(box, 20, outline="#c4c4c0", width=2)
        sheet.paste(shot, (left, 0), mask)
        left += shot.width + gap
    sheet.save(folder / f"{target}.webp", quality=88)


def save_picture(width, device, name):
    if not WANTED or name in WANTED:
        device.page.screenshot(path=f"{sys.argv[1]}/{width}-{name}.png")


for width, options in (("phone", PHONE), ("desktop", DESKTOP)):
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        stage = Stage(Path(folder))
        try:
            take(
                browser,
                stage,
                {**options, "color_scheme": sys.argv[2] if len(sys.argv) > 2 else "light"},
                partial(save_picture, width),
            )
        finally:
            stage.close()
if not WANTED:
    compose(Path(sys.argv[1]), "overview", ["desktop-feed", "phone-topics"])
    compose(Path(sys.argv[1]), "cluster", ["desktop-cluster-down"])
    compose(Path(sys.argv[1]), "phone", ["phone-feed", "phone-message", "phone-checks", "phone-metrics"])
