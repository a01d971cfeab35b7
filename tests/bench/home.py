"""What a home's server writes to its disk, and the memory that it holds when idle. Linux only.

python -m tests.bench.home [baseline] [writes] [memory] [--minutes 10]
"""

import argparse
import asyncio
import os
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from unittest import mock
from uuid import uuid4

import numpy as np
from PIL import Image

from roomprint.operations.jobs import child_process
from roomprint.science.estimators import BASELINES
from roomprint.science.simulation import Building
from roomprint.storage import batch_ids, data_folder
from roomprint.storage.journal import BATCH_IDS, BATCH_IDS_KEPT_S, Journal
from roomprint.tables import survey_csv
from roomprint_shared.wire import Batch
from tests.daemons import Server, eventually
from tests.harness import ROOMS, Harness, survey_table

MONITORS = ("m1", "m2", "m3", "m4", "m5", "m6")
DEVICES, ENROLLED = 20, 10
# Each device goes to another room this often.
MOVE_EVERY_S = 600
# Linux writes a changed page to the disk after this long, by default.
WRITEBACK_S = 30
ID_HOURS = 8


def written_mb():
    """What this process has given to `write`, and what the kernel has counted for the disk."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return np.array([int(counts["wchar"]), int(counts["write_bytes"])]) / 1e6


def add_a_day_of_ids(home, random):
    """So that new ids land among as many as a home always has."""
    times = np.linspace(home.now - BATCH_IDS_KEPT_S, home.now, len(MONITORS) * BATCH_IDS_KEPT_S).tolist()
    journal = home.runtime.journal
    with journal.database.writing() as db:
        if type(journal) is Journal:
            rows = sorted((random.bytes(16), time) for time in times)
            db.connection().exec_driver_sql(f"INSERT INTO {BATCH_IDS.name} VALUES (?, ?)", rows)
        else:
            rows = sorted((batch_ids._period(time), random.bytes(16), int(time)) for time in times)
            db.connection().exec_driver_sql(f"INSERT INTO {batch_ids._SORTED.name} VALUES (?, ?, ?)", rows)
    home.restart()


async def live(home, seconds, random, written):
    """Every monitor hears every device each second. They are not in step, so each batch is a commit."""
    addresses = [f"d4:00:00:00:00:{number:02x}" for number in range(DEVICES)]
    levels = np.tile(list(ROOMS.values()), 2)
    for second in range(seconds):
        rooms = (int(home.now) + np.arange(DEVICES) * MOVE_EVERY_S // DEVICES) // MOVE_EVERY_S % len(ROOMS)
        heard = (levels[rooms] + random.normal(0, 3, (DEVICES, len(MONITORS)))).round()
        with counted(written, "batches"):
            for monitor, column in zip(MONITORS, heard.T.tolist(), strict=True):
                readings = [
                    {"address": address, "rssi": rssi, "age": round(random.random(), 3)}
                    for address, rssi in zip(addresses, column, strict=True)
                ]
                batch = Batch(monitor=monitor, radio="ble", batch=random.bytes(16).hex(), readings=readings)
                await home.runtime.ingest.admit("home", batch)
        home.now += 1
        for loop in home._loops:
            with counted(written, loop._name):
                loop.work()
        if second % WRITEBACK_S == 0:
            write_back(home.settings.data)


def write_back(folder):
    """As time would, so that a file's last page counts again when more is added to it."""
    for path in (*folder.glob("journal/*"), *folder.glob("*-wal")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def counted(written, part):
    before = written_mb()
    yield
    written[part] += written_mb() - before


def sort_and_expire_ids(home, random):
    """These are hours apart, so they are run by themselves. Returns the megabytes for an hour."""
    journal, ids, written = home.runtime.journal, home.runtime.journal._ids, Counter()
    for _ in range(60 * ID_HOURS):
        home.now += 60
        ids.add({random.bytes(16): home.now for _ in range(60 * len(MONITORS))})
        with counted(written, "ids"):
            ids.sort_if_many()
            journal.forget_batch_ids(home.now)
            journal.database.scrub()
    return written["ids"] / ID_HOURS


def writes(name, minutes):
    """The whole server on a simulated clock. What it stores is also expired, as it is in the long run."""
    random, written = np.random.default_rng(0), Counter()
    with tempfile.TemporaryDirectory(dir=".") as folder, Harness(Path(folder)) as home:
        home.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
        rooms = {room: levels * 2 for room, levels in ROOMS.items()}
        home.upload(survey_table(rooms, monitors=MONITORS))
        for number in range(ENROLLED):
            home.call("PUT", f"/devices/d{number}", {"address": f"d4:00:00:00:00:{number:02x}"})
        home.now += random.random()  # a real time has all its digits
        add_a_day_of_ids(home, random)
        asyncio.run(live(home, 20, random, Counter()))
        asyncio.run(live(home, 60 * minutes, random, written))
        journal, events = home.runtime.journal, len(home.events(limit=1_000))
        with counted(written, "expiry"):
            journal.database.scrub()
            for segment in journal.segments():
                journal.drop(segment)
            journal.database.scrub()
        hourly = {part: amounts * 60 / minutes for part, amounts in written.items()}
        if type(journal) is not Journal:
            hourly["older batch ids"] = sort_and_expire_ids(home, random)
    given, counted_mb = sum(hourly.values())
    parts = ", ".join(
        f"{part} {amounts.max():.1f}" for part, amounts in hourly.items() if amounts.max() > 0.5
    )
    print(f"{name}: {given:.0f} MB an hour written, {counted_mb:.0f} to the disk ({parts}); {events} events")


def family_mb(pid):
    """The resident memory of a process and all its descendants."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    children = (
        c for task in Path(f"/proc/{pid}/task").iterdir() for c in (task / "children").read_text().split()
    )
    return int(fields.get("VmRSS", "0").split()[0]) * 1024 / 1e6 + sum(map(family_mb, children))


def memory():
    """A real server from its first start, as it is set up for the simulated building and then used."""
    building, plan = Building(), BytesIO()
    Image.new("RGB", (2_000, 1_200), "white").save(plan, "PNG")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        site = server.site()

        def show(when):
            print(f"{when:55} {family_mb(server.process.pid):4.0f} MB", flush=True)

        def built():
            eventually(lambda: not site.call("GET")["needs"]["ble"]["building"], 600)

        def upload(survey):
            site.request("POST", "/surveys?radio=ble", content=survey_csv(survey))
            built()

        def idle():
            """Monitors go on reporting, for as long as a job's process waits for more work."""
            for _ in range(int(child_process.IDLE_S) + 5):
                for monitor in building.monitors:
                    readings = [
                        {"address": f"5{n:x}:00:00:00:00:01", "rssi": -60, "age": 0} for n in range(16)
                    ]
                    batch = {"monitor": monitor, "radio": "ble", "batch": uuid4().hex, "readings": readings}
                    site.call("POST", "/readings", batch)
                time.sleep(1)

        show("at the first start, which makes the database")
        site.call("PUT", "", {})
        site.call("PUT", "/devices/phone", {"irk": "00" * 15 + "01"})
        upload(building.survey())
        show("just after a build")
        idle()
        show("idle, with that map and a device enrolled by IRK")
        site.request("PUT", "/floors/ground/plan", content=plan.getvalue())
        upload(building.survey(seed=1))
        site.request("GET", "/report")
        idle()
        show("idle, after a plan, a second survey and a report too")
        swapped = building.survey(seed=2)
        first, *between, last = swapped.monitors
        upload(replace(swapped, monitors=(last, *between, first)))
        assert "swapped" in str(site.call("GET", "/surveys/3")["warnings"])
        idle()
        show("idle, after a survey with two columns swapped too")
        server.stop()
        server.start()
        idle()
        show("idle, after a restart")
        site.call("DELETE", "/surveys/3")
        for estimator in BASELINES:
            site.call("PUT", "", {"recipe": {"estimator": estimator}})
            built()
            newest = max(row["version"] for row in site.call("GET", "/maps")["maps"])
            site.call("POST", f"/maps/ble/{newest}/activate")
            idle()
            show(f"idle, with a {estimator} map")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["baseline", "writes", "memory"])
    parser.add_argument("--minutes", type=int, default=10)
    arguments = parser.parse_args()
    if "baseline" in arguments.runs:
        with mock.patch.object(data_folder, "FileJournal", lambda database, _: Journal(database)):
            writes("baseline, a commit for each batch", 2)
    if "writes" in arguments.runs:
        writes("roomprint", arguments.minutes)
    if "memory" in arguments.runs:
        memory()


if __name__ == "__main__":
    main()
