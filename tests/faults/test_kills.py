"""kill -9 at seeded moments, and a full disk. What was acknowledged must be there afterwards."""

import random
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import inspect

from roomprint.science.simulation import Building
from roomprint.storage.database import Database
from roomprint.tables import survey_csv
from roomprint_shared.errors import UnavailableError
from tests.daemons import Server, eventually
from tests.harness import TAG, survey_table
from tests.traffic import Traffic, answer, furnish, stored_batches

KILLS = 4
MIGRATE_AND_DIE = """
import itertools, os, pathlib, signal, sys
from sqlalchemy import event
from roomprint.storage.database import Database

database, statements = Database.in_file(pathlib.Path(sys.argv[1]), survives="power loss"), itertools.count()

@event.listens_for(database.engine, "after_cursor_execute")
def die(*_):
    if next(statements) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

database.migrate()
"""


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        furnish(running.site(), {"tag": TAG})
        yield running


def is_in(site, room):
    estimate = answer(site, "/devices/tag/estimate")
    return estimate and (estimate["zone"], estimate["state"]) == (room, "present")


def assert_each_stored_once(server, traffic):
    stored = stored_batches(server.data)
    assert traffic.acknowledged <= stored.keys()
    assert set(stored.values()) == {1}


def test_during_ingest_uploads_and_settings(server):
    moments, site, stored = random.Random(1), server.site(), {}

    def write_until_refused(round_number):
        with suppress(UnavailableError):
            for number in range(1_000):
                name = f"{round_number}-{number}"
                table = survey_table(device=name)
                stored[name] = site.request("POST", "/surveys?radio=wifi", content=table).json()["id"], table
                site.call("PUT", f"/devices/{name}", {"address": name})
                stored[f"device {name}"] = None

    with Traffic([server.site()], {TAG: "study"}, period_s=0.05) as traffic, ThreadPoolExecutor(1) as pool:
        eventually(lambda: site.call("GET", "/events")["events"])
        for round_number in range(KILLS):
            writing = pool.submit(write_until_refused, round_number)
            traffic.flows()
            time.sleep(moments.uniform(0, 0.7))
            server.kill()
            writing.result()
            server.start()
        traffic.flows()
        eventually(lambda: is_in(site, "study"))

    assert_each_stored_once(server, traffic)
    assert len(site.call("GET", "/events", device="tag")["events"]) == 1
    devices = {device["name"] for device in site.call("GET", "/devices")["devices"]}
    assert len(stored) > KILLS
    for name, survey in stored.items():
        if survey:
            assert site.request("GET", f"/surveys/{survey[0]}/table").text == survey[1]
        else:
            assert name.removeprefix("device ") in devices
    # One that was cut off is there whole, or not at all.
    assert {survey["fingerprints"] for survey in site.call("GET", "/surveys")["surveys"]} == {18}


def test_during_a_map_build(tmp_path):
    def build():
        return site.call("GET", "/jobs")["jobs"][-1]

    with Server(tmp_path) as server:
        site = server.site()
        site.call("PUT", "", {})
        site.request("POST", "/surveys?radio=ble", content=survey_csv(Building().survey()))
        eventually(lambda: build()["state"] == "running")
        time.sleep(random.Random(2).uniform(0, 0.5))
        server.kill()
        server.start()
        eventually(lambda: site.call("GET")["maps"], 120)
        assert build()["state"] == "done"
        assert [version["version"] for version in site.call("GET", "/maps")["maps"]] == [1]


@pytest.mark.parametrize("statement", random.Random(3).sample(range(4, 25), 3))
def test_during_a_migration(tmp_path, statement):
    path = tmp_path / "roomprint.db"
    died = subprocess.run([sys.executable, "-c", MIGRATE_AND_DIE, path, str(statement)], check=False)
    assert died.returncode == -signal.SIGKILL
    database = Database.in_file(path, survives="power loss")
    assert inspect(database.engine).get_table_names() == []
    database.migrate()
    assert "surveys" in inspect(database.engine).get_table_names()


def test_a_full_disk_is_a_clear_refusal_and_passes(server):
    """The kernel refuses the server's writes past the first byte of a file, as it would with no space."""
    site, unlimited = server.site(), resource.RLIM_INFINITY
    where = {TAG: "study"}
    with Traffic([server.site()], where) as traffic:
        eventually(lambda: is_in(site, "study"))
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, unlimited))
        assert "disk" in eventually(lambda: traffic.refusals)[0]
        with pytest.raises(UnavailableError, match="disk"):
            site.request("POST", "/surveys?radio=ble", content=survey_table(device="refused"))
        assert site.call("GET", "/devices/tag/estimate")["zone"] == "study"

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        where[TAG] = "kitchen"
        eventually(lambda: is_in(site, "kitchen"))
    assert_each_stored_once(server, traffic)
    assert len(site.call("GET", "/surveys")["surveys"]) == 1
