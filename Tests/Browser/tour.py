"""A team's day of made-up alerts, and a walk through every screen."""

import math
import random
import time

from processes import PASSWORD, from_now, until

DISK_ALERT = {
    "title": "Disk is 97% full on db1",
    "body": "/var/lib/postgresql has 9 GiB left, and fills in about 40 min.",
    "priority": 5,
    "key": "disk",
    "state": "firing",
    "tags": ["db1", "postgres"],
    "url": "https://grafana.example.com/d/disk",
}


def populate(stage):
    """Returns the user ana."""
    ana, ben, _ = (stage.user(name) for name in ("ana", "ben", "cy"))
    ana.publish("backups", title="Nightly backup finished", body="shop: 41.2 GiB in 18 min", priority=2)
    notes = "**shop 4.18.0** is live, by `ci`:\n- Faster checkout\n- [Release notes](https://example.com/notes)"
    ana.publish("deploys", title="Deployed shop to production", body=notes, markdown=True, tags=["shop", "ci"])
    ben.publish("security", title="Certificate expires in 14 days", body="api.example.com", tags=["tls"])
    ben.send("PUT", "topics/security/members/ana", role="reader")

    lag = {"key": "lag", "tags": ["db2"]}
    ana.publish("production", title="Replica is 95 s behind", state="firing", priority=4, **lag)
    ana.publish("production", title="Replica has caught up", body="db2 is 0.2 s behind.", state="resolved", **lag)
    ana.publish("production", title="Failover drill passed", body="Nothing was lost. Pushes resumed in 17 ms.")
    for name, role in (("ben", "publisher"), ("cy", "reader")):
        ana.send("PUT", f"topics/production/members/{name}", role=role)
    steps = [{"afterSeconds": 0, "users": ["ana"]}, {"afterSeconds": 600, "users": ["ben", "cy"]}]
    paging = {"priority": 5, "repeatSeconds": 120}
    ana.send("PATCH", "topics/production", paging=paging, escalation={"priority": 5, "steps": steps})
    ana.send("POST", "tokens", label="Alertmanager", scope="publish", topics=["production"])
    ana.send("PUT", "quiet-hours", start="23:00", end="07:00", timeZone="Europe/Berlin")

    for name, schedule, signal in (
        ("nightly-backup", {"cron": "0 3 * * *", "graceSeconds": 3600}, "?durationSeconds=1080"),
        ("send-invoices", {"periodSeconds": 3600}, "/2"),
        ("renew-certificates", {"periodSeconds": 86400}, "?durationSeconds=4"),
    ):
        url = ana.send("PUT", f"topics/backups/checks/{name}", **schedule)["pingUrl"]
        ana.http.post(url + signal, content="smtp: connection refused" if signal == "/2" else "").raise_for_status()
    report_metrics(ana)
    rule = {"measurement": "APIHealth", "groupBy": ["host"]}
    ana.send("PUT", "topics/production/rules/slow-api", field="duration", statistic="p95", above=2, **rule)
    share = {"field": "outcome", "statistic": "share", "notEquals": "ok", "above": 0.2}
    ana.send("PUT", "topics/production/rules/failing-api", **share, **rule)
    until(lambda: ana.items("topics/backups/messages")[0].get("state"))

    queue = {"title": "Checkout queue is backing up", "body": "1,840 jobs wait, and the oldest is 6 min old."}
    taken = ana.publish("production", **queue, key="queue", state="firing", priority=4, tags=["checkout"])
    ben.send("PUT", f"topics/{taken['topicId']}/messages/{taken['id']}/ack")
    ana.publish("production", **DISK_ALERT | {"title": "Disk is 91% full on db1", "priority": 4})
    disk = ana.publish("production", **DISK_ALERT)["incidentId"]
    ben.send(
        "POST", f"incidents/{disk}/notes", text="It is the WAL archive again. The upload has been stuck since noon."
    )
    slow = ana.publish("deploys", title="Canary is slower than stable", key="canary", state="firing")["incidentId"]
    ana.send("POST", f"incidents/{slow}/snooze", seconds=3600)
    silences = "topics/production/silences"
    ana.send("POST", silences, end=from_now(7200), reason="Rebuilding db2", match={"key": "lag", "tags": ["db2"]})
    ben.send(
        "POST",
        f"topics/{taken['topicId']}/silences",
        start=from_now(86400),
        end=from_now(93600),
        reason="Network maintenance",
    )
    ana.send("PUT", "topics/backups/checks/renew-certificates/pause", until=from_now(86400))
    return ana


def report_metrics(user):
    chance, now, lines = random.Random(1), int(time.time()), []
    for host, usual in (("api.example.com", 0.14), ("search.example.com", 0.26), ("images.example.com", 0.06)):
        for minute in range(61):
            trouble = math.exp(-(((minute - 22) / 3.5) ** 2)) if host.startswith("search") else 0
            for _ in range(60):
                duration = usual * chance.uniform(0.5, 1.4) * (1 + 1.8 * trouble + 0.12 * math.sin(minute / 5))
                outcome = "timeout" if chance.random() < 0.0005 + 0.15 * trouble else "ok"
                lines.append(f'APIHealth,host={host} duration={duration:.3f},outcome="{outcome}" {now - 60 * minute}')
    user.http.post("write?precision=s", content="\n".join(lines)).raise_for_status()


def screens(device):
    """Yields the name of each screen while it is shown."""
    page = device.page

    def sheet(name, opener, text):
        device.click(opener)
        device.expect_text(text)
        yield name
        sheets = page.locator("dialog").count()
        page.keyboard.press("Escape")
        device.until(lambda: page.locator("dialog").count() < sheets)

    device.fill({"User name": "ana", "Password": PASSWORD})
    yield "sign-in"
    device.sign_in("ana")
    device.expect_text("security")
    yield "topics"
    device.go("incidents")
    device.expect_text("Taken by")
    yield "incidents"
    device.click("Select")
    device.click("Checkout queue is backing up", "checkbox")
    device.expect_text("1 selected")
    yield "selection"
    device.click("Cancel")
    device.page.get_by_role("region", name="Incidents").get_by_role("link", name="full on db1").click()
    device.expect_text("WAL archive")
    yield "incident"
    yield from sheet("snooze", "Snooze", "until the time is up")
    device.close_message()
    device.open_topic("deploys")
    device.expect_text("Release notes")
    yield "markdown"
    device.open_topic("production")
    device.expect_text("Failover drill")
    yield "feed"
    device.cards.first.get_by_role("link", name="Details").click()
    device.until(lambda: page.locator("dialog .row, dialog .nothing:has-text('No device')").count())
    yield "message"
    device.close_message()
    device.click("Topic settings", "link")
    for text in ("ben, cy", "Network maintenance"):
        device.expect_text(text)
    yield "topic-settings"
    yield from sheet("silence", "New silence", "Only the key")
    yield from sheet("escalation", "Edit escalation", "Add a step")
    yield from sheet("paging", "Edit paging", "Repeat every")
    device.click("Connect a sender")
    device.submit("Make a token", {"Sender": "db1"})
    yield "sender"
    device.go("checks")
    device.expect_text("nightly-backup")
    yield "checks"
    yield from sheet("new-check", "New check", "May be late by")
    device.go("metrics")
    for text in ('The share of "ok"', "slow-api"):
        device.expect_text(text)
    yield "metrics"
    yield from sheet("rule", "Edit failing-api", "Percent")
    device.go("settings")
    for text in ("Alertmanager", "Europe/Berlin"):
        device.expect_text(text)
    yield "settings"
    device.go("operator")
    device.expect_text("Operator's token")
    yield "operator"
    device.unlock("operator/users")
    device.expect_text("Manage")
    yield "users"
    device.go("operator")
    device.expect_text("whole on every replica")
    yield "cluster"
