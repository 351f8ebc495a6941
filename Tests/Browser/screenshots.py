"""Takes a picture of every screen, on a phone and on a desktop.

.build/python/bin/python Tests/Browser/screenshots.py FOLDER [light|dark]
"""

import sys
import tempfile
from pathlib import Path

from devices import DESKTOP, PHONE, Device, chromium
from processes import Client, Stage
from tour import populate, screens


def take(browser, stage, options, save):
    folder, service = stage.stand_in("webpush")
    stage.start_cluster(6, "--ca-file", folder / "ca.pem", "--push-allow", service["url"][8:])
    device = Device(browser, stage.url, device_scale_factor=2, **options)
    device.use_push_service(service)
    stage.user("new")
    device.sign_in("new").expect_text("Send your first alert")
    save(device, "welcome")
    device.sign_out()
    populate(stage)
    senders = [Client(node.url, stage.user(f"sender{index}").token) for index, node in enumerate(stage.nodes[:3])]
    for name in screens(device):
        if name == "topics":
            device.go("settings")
            device.click("Notifications on this device", "switch")
            device.expect_text("This device")
            device.go("")
        save(device, name)
    for second in range(60):
        for index, sender in enumerate(senders if second <= 45 else senders[:2]):
            for _ in range(4 + 3 * index + second // 6 % 3 + (5 if second > 45 else 0)):
                sender.publish(body="Load")
        if second == 45:
            stage.nodes[2].kill()
        device.page.wait_for_timeout(600)
    save(device, "cluster-down")


for width, options in (("phone", PHONE), ("desktop", DESKTOP)):
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        stage = Stage(Path(folder))
        try:
            take(
                browser,
                stage,
                {**options, "color_scheme": sys.argv[2] if len(sys.argv) > 2 else "light"},
                lambda device, name, width=width: device.page.screenshot(path=f"{sys.argv[1]}/{width}-{name}.png"),
            )
        finally:
            stage.close()
