import json
import shutil

import pytest

from processes import REPOSITORY, Client, until

RESTORE = """({ version, stores }) => new Promise((resolve, reject) => {
    indexedDB.deleteDatabase("tocsin");
    const request = indexedDB.open("tocsin", version);
    request.onupgradeneeded = () => {
        for (const [name, { options, rows }] of Object.entries(stores)) {
            const store = request.result.createObjectStore(name, options);
            for (const [key, value] of rows) store.put(value, options.keyPath ? undefined : key);
        }
    };
    request.onsuccess = () => resolve(request.result.close());
    request.onerror = () => reject(request.error);
})"""


@pytest.mark.parametrize("fixture", sorted(REPOSITORY.glob("Tests/Fixtures/*/indexeddb.json")))
def test_a_store_of_every_format_opens_whole_and_sends_its_outbox(stage, new_device, fixture):
    (stage.folder / "node1").mkdir()
    shutil.copy(fixture.with_name("tocsin.db"), stage.folder / "node1")
    stage.start_cluster()
    ana = Client(stage.url, json.loads(fixture.with_name("credentials.json").read_text())["token"])
    assert len(ana.changes("read")) == 1
    device = new_device(service_workers="block")
    device.page.goto(f"{stage.url}/healthz")
    # The store's cursor has passed an incident that the store does not have.
    missed = ana.publish(title="Passed over", key="missed", state="firing")["incidentId"]
    until(lambda: missed in [change["id"] for change in ana.changes("incident")])
    store = json.loads(fixture.read_text())
    dict(store["stores"]["settings"]["rows"])["position"]["cursor"] = ana.send("GET", "sync?limit=1000")["cursor"]
    device.page.evaluate(RESTORE, store)

    device.context.route("**/api/v1/**", lambda route: route.abort())
    device.open_topic("alerts").expect_text("db1 is down")
    device.expect_text("After the cursor")

    device.context.unroute("**/api/v1/**")
    ana.publish(body="After the upgrade")
    device.go("")
    device.page.reload()
    device.expect_text("After the upgrade")
    until(lambda: len(ana.changes("read")) >= 2)
    device.until(lambda: device.module("data/store", "it.find('incident', argument)", missed))
