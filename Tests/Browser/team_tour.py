"""A team that is put on call, and a walk through its screens."""

import time

from processes import PASSWORD, Client, from_now


def put_on_call(stage, ana):
    """Gives the team ops its schedules, a topic and some incidents."""
    for name in ("ben", "cy"):
        ana.send("PUT", f"teams/ops/members/{name}", role="publisher")
    start = time.strftime("%Y-%m-%dT09:00", time.gmtime(time.time() - 9 * 86400))
    weekly = {"users": ["ana", "ben", "cy"], "start": start, "every": "7d"}
    office = {**weekly, "every": "1d", "only": [{"days": ["mon-fri"], "from": "09:00", "to": "17:00"}]}
    ana.send("PUT", "teams/ops/schedules/primary", timeZone="Europe/Berlin", layers=[weekly])
    ana.send("PUT", "teams/ops/schedules/support", timeZone="Europe/Berlin", layers=[office])
    overrides = "teams/ops/schedules/primary/overrides"
    ana.send("POST", overrides, user="ana", end=from_now(7200))
    ana.send("POST", overrides, user="cy", start=from_now(2 * 86400), end=from_now(3 * 86400))
    steps = [{"afterSeconds": 0, "schedules": ["primary"]}, {"afterSeconds": 600, "users": ["cy"]}]
    ana.send("POST", "topics", name="database", team="ops", escalation={"steps": steps})
    sender = Client(stage.url, ana.send("POST", "teams/ops/tokens", label="Prometheus")["token"])
    for index, host in enumerate(("db1", "db2", "db1", "db1")):
        alert = {"title": f"Too many connections on {host}", "key": f"connections/{host}", "priority": 4}
        incident = sender.publish("database", **alert, state="firing")["incidentId"]
        if index > 0:
            ana.send("POST", f"incidents/{incident}/ack")
        ana.send("POST", f"incidents/{incident}/resolve")


def team_screens(device, stage, ana):
    """Yields the name of each screen while it is shown. The device is ana's, and has the operator's token."""

    def sheet(name, text):
        device.expect_text(text)
        yield name
        device.click("Close")
        device.page.locator("dialog").wait_for(state="detached")

    def visit(name, route, text):
        device.go(route)
        device.expect_text(text)
        yield name

    yield from visit("no-team", "on-call", "in no team yet")
    device.go("operator/teams")
    device.click("New team")
    yield from sheet("new-team", "First manager")
    team = stage.admin.send("POST", "teams", name="ops")["id"]
    stage.admin.send("PUT", "teams/ops/members/ana", role="manager")
    yield from visit("operator-team", f"operator/teams/{team}", "Also manages")
    device.go("operator/users")
    device.click("Invite")
    device.submit("Make a link", {"Name": "dee"})
    link = device.front.locator("pre").inner_text()
    yield from sheet("invitation", "It works once")
    yield from visit("operator-audit", "operator/audit", "Team created")
    device.click("Lock")
    yield from visit("choose-password", link.split("#/")[1], "Once more")
    yield from visit("guide", f"teams/{team}", "Put this team on call")

    put_on_call(stage, ana)
    device.go("")
    device.expect_text("on-call-notices")
    device.until(lambda: device.page.locator(".toast").count() == 0)
    device.go("on-call")
    device.click("Your shifts")
    yield from sheet("calendar-feed", "Subscribe to this address")
    yield from visit("on-call", "on-call", "In all of your teams")
    yield from visit("team", f"teams/{team}", "Prometheus")
    device.click("New topic")
    yield from sheet("team-topic", "It pages")
    device.click("Test database")
    device.submit("Page now", {})
    yield from sheet("test-page", "Open the incident")
    device.click("Settings of database", "link")
    device.click("Edit escalation")
    yield from sheet("team-escalation", "start over")
    yield from visit("schedule", f"teams/{team}/schedules/primary", "made by ana")
    device.page.locator(".shift:enabled").last.click()
    yield from sheet("override", "Who takes it")
    yield from visit("gaps", f"teams/{team}/schedules/support", "Only mon-fri")
    device.click("Edit the rotation")
    yield from sheet("rotation", "Turns, in order")
    yield from visit("report", "reports", "Noisiest keys")
    yield from visit("audit", f"audit/{team}", "Override created")
    device.open_topic("backups")
    device.click("Topic settings", "link")
    device.click("Give to a team")
    yield from sheet("gift", "cannot be undone")
    device.go("settings")
    device.click("Change your password")
    device.fill({"Current password": PASSWORD})
    yield from sheet("password", "Once more")
