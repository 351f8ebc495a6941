"""Checks the shifts and the calendars of the node at TOCSIN_URL against Python's zoneinfo and icalendar.

    shifts.py SEED COUNT

It walks each schedule by its own means, asking who is on call at single instants, and shares no method with the node.
"""

import itertools
import os
import random
import sys
from bisect import bisect_right
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import httpx
import icalendar

URL, OPERATOR = os.environ["TOCSIN_URL"], os.environ["TOCSIN_ADMIN_TOKEN"]
# Changes by half an hour, by two hours, at midnight, for Ramadan, backwards in winter, on odd offsets, and never.
ZONES = [
    *("Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll", "Africa/Casablanca"),
    *("Pacific/Chatham", "America/Havana", "Europe/Dublin", "America/Nuuk", "America/St_Johns", "Africa/Cairo"),
    *("Asia/Kathmandu", "Pacific/Kiritimati"),
]
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
PEOPLE = ["ann", "bob", "cy", 'Zoë; "the" \\ one, ' + "ü" * 40]
TIMES = ["00:00", "00:30", "01:00", "01:30", "02:00", "02:15", "02:30", "03:00", "09:00", "23:00", "23:30"]
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)

http = httpx.Client(base_url=f"{URL}/api/v1", trust_env=False, timeout=120)


def send(token, method, route, /, params=None, **body):
    reply = http.request(method, route, params=params, json=body or None, headers={"Authorization": f"Bearer {token}"})
    assert reply.is_success, reply.text
    return reply.json()


def instant(reading, zone):
    """The first time that the clocks show a reading, or the moment at which they skip it."""
    moment = reading.replace(tzinfo=zone).astimezone(UTC)
    while (moment - SECOND).astimezone(zone).replace(tzinfo=None) >= reading:
        moment -= timedelta(minutes=1)
    return moment


class Layer:
    def __init__(self, settings, zone, first, last):
        self.users = settings["users"]
        start, hours = datetime.fromisoformat(settings["start"]), int(settings["every"][:-1])
        self.hand_offs = []
        while not self.hand_offs or self.hand_offs[-1] < last:
            self.hand_offs.append(instant(start + timedelta(hours=hours * len(self.hand_offs)), zone))
        self.windows = None
        for window in settings.get("only", []):
            opens, closes = time.fromisoformat(window["from"]), time.fromisoformat(window["to"])
            dates = [(first + DAY * count).date() for count in range(-3, (last - first).days + 3)]
            self.windows = [
                (
                    instant(datetime.combine(date, opens), zone),
                    instant(datetime.combine(date + DAY * (closes <= opens), closes), zone),
                )
                for date in dates
                if DAYS[date.weekday()] in window["days"]
            ]
        self.edges = sorted(itertools.chain.from_iterable(self.windows or []))

    def user_at(self, moment):
        turn = bisect_right(self.hand_offs, moment) - 1
        is_open = self.windows is None or bisect_right(self.edges, moment) % 2 == 1
        return self.users[turn % len(self.users)] if turn >= 0 and is_open else None


def expected_shifts(settings, first, last):
    layers = [Layer(layer, ZoneInfo(settings["timeZone"]), first, last) for layer in settings["layers"]]
    changes = {moment for layer in layers for moment in layer.hand_offs + layer.edges if first < moment < last}
    shifts = []
    for start, end in itertools.pairwise(sorted(changes | {first, last})):
        user = next(filter(None, (layer.user_at(start) for layer in reversed(layers))), None)
        if shifts and shifts[-1][0] == user and shifts[-1][2] == start:
            shifts[-1] = (user, shifts[-1][1], end)
        elif user:
            shifts.append((user, start, end))
    return shifts


def random_layer(chance, today):
    layer = {
        "users": chance.sample(PEOPLE, chance.randint(2, 4)),
        "start": f"{(today + DAY * chance.randint(-40, 20)).date()}T{chance.choice(TIMES)}",
        "every": f"{chance.choice([5, 8, 12, 24, 24, 24, 48, 168])}h",
    }
    if chance.random() < 0.5:
        days = chance.sample(DAYS, chance.randint(2, 7))
        layer["only"] = [{"days": days, "from": chance.choice(TIMES), "to": chance.choice(TIMES)}]
    return layer


def events(url, first, last):
    """Each event's summary and period, cut to a period."""
    reply = http.get(url).raise_for_status()
    assert reply.headers["Content-Type"] == "text/calendar; charset=utf-8"
    assert all(len(line) <= 75 and line.decode() is not None for line in reply.content.split(b"\r\n"))
    found = icalendar.Calendar.from_ical(reply.content).walk("VEVENT")
    assert len({event["UID"] for event in found}) == len(found) and not any(event.errors for event in found)
    periods = [(str(event["SUMMARY"]), event.decoded("DTSTART"), event.decoded("DTEND")) for event in found]
    return [(text, max(start, first), min(end, last)) for text, start, end in periods if start < last and end > first]


def main():
    chance = random.Random(int(sys.argv[1]))
    first = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) + DAY
    last, feed_end = first + DAY * 370, first + DAY * 170
    send(OPERATOR, "POST", "teams", name="ops")
    for name in PEOPLE:
        user = send(OPERATOR, "POST", "users", name=name)["id"]
        send(OPERATOR, "PUT", f"teams/ops/members/{user}", role="manager")
    token = send(OPERATOR, "POST", "users/ann/tokens")["token"]
    total = 0
    for number in range(int(sys.argv[2])):
        layers = [random_layer(chance, first) for _ in range(chance.randint(1, 3))]
        settings = {"timeZone": ZONES[number % len(ZONES)], "layers": layers}
        path = f"teams/ops/schedules/s{number}"
        send(token, "PUT", path, **settings)
        assert send(token, "GET", path).items() >= settings.items()
        listed = send(token, "GET", f"{path}/shifts", params={"start": first.isoformat(), "end": last.isoformat()})
        shifts = [
            (shift["user"]["name"], datetime.fromisoformat(shift["start"]), datetime.fromisoformat(shift["end"]))
            for shift in listed["items"]
        ]
        for got, expected in itertools.zip_longest(shifts, expected_shifts(settings, first, last)):
            assert got == expected, f"{settings}: the node has {got}, and zoneinfo {expected}"
        total += len(shifts)

        in_feed = expected_shifts(settings, first, feed_end)
        whole = events(send(token, "POST", "calendars", team="ops", schedule=f"s{number}")["url"], first, feed_end)
        assert whole == [(f"{user} on call: s{number} (ops)", start, end) for user, start, end in in_feed], settings
        own = events(send(token, "POST", "calendars")["url"], first, feed_end)
        assert own == [(f"On call: s{number} (ops)", start, end) for user, start, end in in_feed if user == "ann"]
        send(token, "DELETE", path)
    print(f"{total} shifts agree")


if __name__ == "__main__":
    main()
