import pytest

from devices import Device, chromium
from processes import Stage


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def stage(tmp_path):
    started = Stage(tmp_path)
    yield started
    started.close()


@pytest.fixture
def ana(stage):
    """A user of a cluster of one."""
    stage.start_cluster()
    return stage.user("ana")


@pytest.fixture
def new_device(browser, stage):
    """Any uncaught error, alert or breach of the content security policy fails the test."""
    devices = []

    def make(url=None, **options):
        devices.append(Device(browser, url or stage.url, **options))
        return devices[-1]

    yield make
    for device in devices:
        device.context.close()
    assert [fault for device in devices for fault in device.faults] == []
