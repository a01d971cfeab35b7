"""A simulated year of the whole server on a fast clock: do memory, disk, reads and accuracy level off?

python -m tests.bench.soak [--months 12]

Every month has the same thirty walks, so the first is the baseline of the others. Linux only.
"""

import argparse
import asyncio
import gc
import logging
import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomprint.operations.ingest.identities import DAY_S
from roomprint.runtime import heap
from roomprint.science.simulation import Building
from roomprint.tables import survey_csv
from roomprint_shared.wire import Batch
from tests.bench.home import family_mb
from tests.harness import Harness

MONTH_DAYS = 30
# A day is one walk, reported in batches of this span. For the rest of the day the monitors are off.
WALK_S, BATCH_S = 60, 3
ENROLLED, STRANGERS = 6, 6
# Short enough to be reached several times in the year.
HISTORY_DAYS = 90
# Restarts would hide a leak, so they end here.
LAST_RESTART_MONTH = 5
SWAP_DB = 6
READS = ("/events?order=newest&limit=100", "/stays", "/occupancy/periods", "/utilisation", "/dwell")
READS += ("/maps?newest=13",)  # as the Maps page asks
# What the last quarter may have beyond the one before it.
GROWTH = {"memory_mb": 1.05, "objects": 1.05, "disk_mb": 1.15, "read_ms": 1.5}
LOST_POINTS = 3


class Month(NamedTuple):
    memory_mb: float
    objects: int
    disk_mb: float
    read_ms: float  # the CPU time of the slowest of READS
    right_percent: float
    version: int  # the active one


class Year:
    def __init__(self, home):
        self.home, self.building = home, Building()
        *surveyed, self.late_monitor = self.building.monitors
        self.off, self.offsets_db = {self.late_monitor}, {}
        self.answers, self.surveys = Counter(), 0
        recipe = {"tune": False, "interpolation": "none"}
        home.call("PUT", "", {"recipe": recipe, "retention": {"history_days": HISTORY_DAYS}})
        home.upload(survey_csv(self.building.survey().with_monitors(surveyed)))
        self.enrolled = {f"d4:00:00:00:00:{number:02x}": f"d{number}" for number in range(ENROLLED)}
        for address, name in self.enrolled.items():
            home.call("PUT", f"/devices/{name}", {"address": address})

    def month(self, number):
        """Each month a monitor is swapped, another is dead for five days, and the clock is wrong once.

        Each week there is a correction, and one more zone is surveyed again, which builds a version.
        """
        monitors, self.answers = self.building.monitors, Counter()
        if number:
            self.offsets_db = {monitors[number % len(monitors)]: SWAP_DB * (-1) ** number}
        if number == 2:
            self.off.remove(self.late_monitor)
        dead = monitors[(number + 5) % (len(monitors) - 1)]
        for day in range(MONTH_DAYS):
            self.off = self.off | {dead} if 20 <= day < 25 else self.off - {dead}
            if day % 10 == 0 and number <= LAST_RESTART_MONTH:
                self.home.restart()
            wrong_s = (-1) ** number * 1_000 * DAY_S if day == 15 else 0
            self.home.jump(wrong_s)
            self.walk(day, corrects=day % 7 == 3)
            self.home.jump(-wrong_s)
            if day % 7 == 5:
                self.survey_a_zone()
            for seconds in (15, 300, DAY_S - WALK_S - 315):
                self.home.wait(seconds)
        return self.measure()

    def survey_a_zone(self):
        self.surveys += 1
        rows = self.building.survey(seed=self.surveys, visits=1)
        zones = rows.distinct("zone")
        rows = rows.take(rows.zone == zones[self.surveys % len(zones)])
        rows = rows.with_monitors([name for name in rows.monitors if name not in self.off])
        offsets_db = np.float32([self.offsets_db.get(name, 0) for name in rows.monitors])
        self.home.upload(survey_csv(replace(rows, rssi=rows.rssi + offsets_db)))

    def walk(self, day, corrects):
        strangers = [os.urandom(6).hex(":") for _ in range(STRANGERS)]
        crowd = self.building.crowd([*self.enrolled, *strangers], seed=day)
        for second in range(0, WALK_S, BATCH_S):
            heard = [crowd.step() for _ in range(BATCH_S)]
            self.home.now += BATCH_S
            asyncio.run(self.report(heard, crowd.time))
            self.home.work()
            if second % 12 == 9:
                shown = {each["device"]: each["zone"] for each in self.home.get("/estimates")["estimates"]}
                truth = {name: crowd.carriers[address].zone for address, name in self.enrolled.items()}
                wrong = [name for name, zone in truth.items() if shown.get(name) != zone]
                self.answers.update(right=len(truth) - len(wrong), wrong=len(wrong))
        still = [name for address, name in self.enrolled.items() if not crowd.carriers[address].way]
        if corrects and still:
            name = min(still, key=lambda name: name not in wrong)
            self.home.call("POST", f"/devices/{name}/corrections", {"zone": truth[name]})

    async def report(self, heard, now):
        for monitor in set(self.building.monitors) - self.off:
            readings = [
                {"address": device, "rssi": rssi + self.offsets_db.get(monitor, 0), "age": now - at}
                for step in heard
                for columns in [(step.device, step.rssi, step.time)]
                for device, rssi, at in zip(
                    *(c[step.monitor == monitor].tolist() for c in columns), strict=True
                )
            ]
            batch = Batch(monitor=monitor, radio="ble", batch=os.urandom(16).hex(), readings=readings)
            await self.home.runtime.ingest.admit("home", batch)

    def measure(self):
        gc.collect()
        heap.trim()
        return Month(
            memory_mb=family_mb(os.getpid()),
            objects=sys.getallocatedblocks(),
            disk_mb=sum(file.stat().st_size for file in self.home.settings.data.rglob("*")) / 1e6,
            read_ms=max(min(self.cpu_ms(path) for _ in range(3)) for path in READS),
            right_percent=100 * self.answers["right"] / self.answers.total(),
            version=self.home.get()["maps"]["ble"],
        )

    def cpu_ms(self, path):
        began = time.process_time()
        self.home.call("GET", path)
        return 1_000 * (time.process_time() - began)


def still_growing(months):
    """The names of the figures that have not levelled off."""
    first = months[0]
    before, last = (Month(*np.mean(quarter, axis=0)) for quarter in (months[-6:-3], months[-3:]))
    grown = [name for name, most in GROWTH.items() if getattr(last, name) > most * getattr(before, name)]
    return grown + ["right_percent"] * bool(last.right_percent < first.right_percent - LOST_POINTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=12)
    months = []
    heap.share_between_threads()  # as `roomprint serve` does, and it trims the heap too
    logging.disable(logging.WARNING)  # of the clock's jumps
    with tempfile.TemporaryDirectory() as folder, Harness(Path(folder)) as home:
        year = Year(home)
        print("month", *(f"{name:>14}" for name in Month._fields))
        for number in range(parser.parse_args().months):
            months.append(year.month(number))
            print(f"{number + 1:5}", *(f"{figure:14.1f}" for figure in months[-1]), flush=True)
    if any(later.version == month.version for month, later in pairwise(months)):
        sys.exit("in some month no new version went live")
    if len(months) >= 6 and (names := still_growing(months)):
        sys.exit(f"not level: {', '.join(names)}")


if __name__ == "__main__":
    main()
