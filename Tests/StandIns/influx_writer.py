"""Writes with InfluxData's own client: influx_writer.py TOKEN URL URL.

Every batch goes to one node, and every third to the other as well. Prints, as JSON, the series that should result.
"""

import json
import math
import random
import statistics
import sys
import time
from collections import Counter, defaultdict

from influxdb_client import InfluxDBClient, Point
from influxdb_client.client.write_api import SYNCHRONOUS

HOSTS = ["api.example.com", "eu west, 2=b", "größe.example"]
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def main(token, *urls):
    clients = [InfluxDBClient(url, token, org="any", enable_gzip=index == 1) for index, url in enumerate(urls)]
    assert all(client.ping() for client in clients)
    writers = [client.write_api(SYNCHRONOUS) for client in clients]
    chance = random.Random(7)
    start = int(time.time()) // 300 * 300 - 900
    windows = defaultdict(list)
    for number in range(24):
        precision = list(PER_SECOND)[number // 2 % 4]
        points = []
        for _ in range(200):
            host, second = chance.choice(HOSTS), start + chance.randrange(900)
            duration, outcome = chance.lognormvariate(-2, 1), chance.choice(["ok", "ok", 'said "no"', "a\\b"])
            windows[host, second // 300 * 300].append((duration, outcome))
            point = Point("API Health").tag("host", host).tag("path", f"/orders/{chance.randrange(5)}")
            point.field("duration", duration).field("outcome", outcome)
            points.append(point.time(second * PER_SECOND[precision], precision))
        for turn in range(2 if number % 3 == 0 else 1):
            writers[(number + turn) % 2].write("any", record=points)
    print(json.dumps([summarise(*key, values) for key, values in sorted(windows.items())]))


def summarise(host, second, values):
    durations = sorted(duration for duration, _ in values)
    return {
        "host": host,
        "second": second,
        "count": len(values),
        "figures": [statistics.fmean(durations), durations[0], durations[-1]],
        "p95": durations[math.ceil(len(durations) * 95 / 100) - 1],
        "outcomes": Counter(outcome for _, outcome in values),
    }


if __name__ == "__main__":
    main(*sys.argv[1:])
