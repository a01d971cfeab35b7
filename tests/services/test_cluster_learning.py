"""A fit that the leader makes in a child process reaches a worker, on real NATS and PostgreSQL."""

import time
from contextlib import ExitStack, closing

import numpy as np

from roomprint.operations.site.config import device_key
from roomprint.science import Survey
from roomprint.settings import ServerSettings
from roomprint.storage import use_samples
from roomprint.storage.data_folder import open_database
from roomprint.storage.models import Device, UseFit
from roomprint.storage.store import Store
from tests.daemons import Nats, Postgres, Server, Worker, eventually
from tests.harness import MONITORS, ROOMS, TAG
from tests.traffic import Traffic, answer, furnish

# Without the third monitor, this spot in the study sounds a little more like the hall.
BY_THE_DOOR = (-73, -56, -45)


def store_use(settings):
    """A sample of use, and an outdated fit, so that the leader fits now and not in five minutes."""
    levels = np.repeat(list(ROOMS.values()) * 2, 60, axis=0) + np.random.default_rng(0).normal(0, 2, (360, 3))
    with closing(open_database(settings)) as database, Store(database).edit("home") as site:
        times = time.time() + np.arange(len(levels))
        sample = Survey.of(MONITORS, levels, device=device_key(site.named(Device, "tag").id), time=times)
        use_samples.add(database, site.row.id, "ble", sample)
        empty = {"devices": [], "last_sample": 0, "rows": 0, "zones": {}, "gains_db": {}}
        site.add(UseFit(radio="ble", inputs={"format": 0}, **empty))


def test_a_worker_tracks_by_a_monitor_that_the_leader_has_learned(tmp_path):
    with ExitStack() as stack:
        postgres, nats = stack.enter_context(Postgres()), stack.enter_context(Nats(tmp_path))
        shared = {"database_url": postgres.url(), "nats_url": nats.url}
        site = stack.enter_context(Server(tmp_path / "replica", **shared)).site()
        furnish(site, {"tag": TAG})
        site.call("PUT", "/monitors/m3", {"changed": True})
        stack.enter_context(Traffic([site], {TAG: BY_THE_DOOR}))
        stack.enter_context(Worker(tmp_path / "worker.log", **shared))

        def zone():
            return (answer(site, "/devices/tag/estimate") or {}).get("zone")

        eventually(lambda: zone() == "hall")
        store_use(ServerSettings(data=tmp_path, database_url=postgres.url()))
        eventually(lambda: zone() == "study")
        assert site.call("GET", "/monitors/m3")["radios"][0]["learning"] is None
