"""A preview of a week of a simulated home, beside the rate at which its readings play second by second.

python -m tests.bench.previews [--days 7] [--devices 10]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.operations.jobs import child_process
from roomprint.operations.maps import previews, versions
from roomprint.runtime.planners import planners
from roomprint.science import track
from roomprint.science.tracking.differences import HOUR_S
from roomprint.storage.journal import Entry, _parts
from tests.bench.home import MONITORS, MOVE_EVERY_S
from tests.harness import ROOMS, Harness, survey_table


def add_hour(home, keys, end, random):
    """Every monitor hears every device each second. The rows go straight into the journal's files."""
    seconds, rows = np.arange(end - HOUR_S, end) + 0.5, {}
    rooms = (seconds[:, None] / MOVE_EVERY_S + np.arange(len(keys)) / len(keys)).astype(int) % len(ROOMS)
    levels = np.tile(list(ROOMS.values()), 2)[rooms].swapaxes(1, 2)
    heard = (levels + random.normal(0, 3, levels.shape)).round().tolist()
    for second, by_monitor in zip(seconds.tolist(), heard, strict=True):
        for monitor, own in zip(MONITORS, by_monitor, strict=True):
            readings = [(key, rssi, 0.2, 0) for key, rssi in zip(keys, own, strict=True)]
            for segment, row in _parts(Entry(1, monitor, "ble", second, b"", readings)).items():
                rows.setdefault(segment, []).append(row)
    home.runtime.journal._files.commit({}, rows)


def used():
    """CPU seconds and peak megabytes, of this process and of its ended children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return np.array([(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3) for usage in usages])


def main(home, days, devices):
    runtime, random = home.runtime, np.random.default_rng(0)
    home.call("PUT", "", {"recipe": {"tune": False}})
    for _ in range(2):
        home.upload(survey_table({room: levels * 2 for room, levels in ROOMS.items()}, monitors=MONITORS))
    for number in range(devices):
        home.call("PUT", f"/devices/d{number}", {"address": f"d4:00:00:00:00:{number:02x}"})
    config = runtime.config_cache.current("home")
    for hours in reversed(range(24 * days)):
        add_hour(home, list(config.enrolled), home.now - hours * HOUR_S, random)

    job = home.call("POST", "/maps/ble/preview", {"version": 1, "minutes": 1_440 * days})["id"]
    runtime.jobs._planners = planners(runtime.journal, child_process.run)
    before = used()
    runtime.jobs.drain(for_maps=False)
    child_process._SPARE.keep(None)
    (server_s, child_s), (server_mb, child_mb) = used()[:, 0] - before[:, 0], used()[:, 1]
    result = home.get(f"/jobs/{job}")["result"]
    print(f"{result['readings']:,} readings: {server_s:.0f} CPU s in the server, {child_s:.0f} in its child")
    print(f"peak memory: {server_mb:.0f} MB, from {before[0, 1]:.0f} before; the child's {child_mb:.0f} MB")

    hour = previews._retained(runtime.journal, config, "ble", ["enrolled"], 0, int(home.now))
    radio_map, began = versions.load(runtime.store, "home", "ble", 1), time.process_time()
    ticks = sum(1 for _ in track(radio_map, hour.readings, learn=False))
    rate = ticks / (time.process_time() - began)
    print(
        f"second by second, at {rate:,.0f} times real time, both maps take {2 * days * 86_400 / rate:.0f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--devices", type=int, default=10)
    with (
        tempfile.TemporaryDirectory(dir=".") as folder,
        Harness(Path(folder)) as harness,
        threadpool_limits(1),
    ):
        main(harness, **vars(parser.parse_args()))
