"""A cluster keeps PostgreSQL's time, whatever its other machines' clocks say."""

import time
from contextlib import ExitStack

import psycopg
import pytest

from tests.daemons import FakeTime, Nats, Postgres, Server, Worker, eventually
from tests.harness import STRANGER, TAG
from tests.traffic import Traffic, answer, furnish

DAY = 86_400


def test_a_replica_s_clock_is_wrong_and_then_the_database_s_jumps(tmp_path):
    with ExitStack() as stack:
        postgres = Postgres()
        database_clock, replica_clock = FakeTime(postgres.folder / "clock"), FakeTime(tmp_path / "clock")
        postgres.options["env"] = database_clock.environment
        nats = stack.enter_context(Nats(tmp_path))
        settings = {"database_url": stack.enter_context(postgres).url(), "nats_url": nats.url}
        replica, worker = Server(tmp_path, **settings), Worker(tmp_path / "worker.log", **settings)
        replica.options["env"] |= replica_clock.environment
        replica_clock.set(700 * DAY)
        for daemon in (replica, worker):
            stack.callback(daemon.start(wait=False).kill)
        site = replica.wait().site()
        furnish(site, {"tag": TAG})
        traffic = stack.enter_context(Traffic([site], {TAG: "kitchen", STRANGER: "hall"}))

        def entered(zone):
            return eventually(lambda: site.call("GET", "/events", kind="enter", zone=zone)["events"])[0]

        def counts():
            zones = (answer(site, "/occupancy") or {}).get("zones", [])
            return {zone["zone"]: zone["devices"] for zone in zones if zone["devices"]}

        assert entered("kitchen")["time"] == pytest.approx(time.time(), abs=120)
        site.call("PUT", "/mode", {"mode": "idle", "monitor": "m1", "radio": "wifi", "minutes": 10})

        database_clock.set(2 * DAY)
        for daemon in (replica, worker):
            eventually(lambda daemon=daemon: "time goes forward" in daemon.log.read_text())
        traffic.places[TAG] = "study"
        assert entered("study")["time"] == pytest.approx(time.time() + 2 * DAY, abs=120)
        eventually(lambda: counts() == {"hall": 1, "study": 1})
        assert site.call("GET", "/events", kind="monitor_down")["events"] == []

        with psycopg.connect(postgres.url()) as db:  # two processes stepped, and the deadline moved once
            (until,) = db.execute("SELECT max(mode_until) FROM monitor_radios").fetchone()
        assert until == pytest.approx(time.time() + 2 * DAY + 600, abs=240)
