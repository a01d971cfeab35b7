"""Speed, memory and tracking quality of estimation, beside scikit-learn's brute-force kNN.

    python -m tests.bench.estimation [ticks] [alone] [large] [churn] [builds] [ternary] [quality]

Times are CPU seconds on one thread. Each part runs in a process of its own, to have its own peak memory.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from roomprint.science import FreeLocKNN, Recipe, Survey, Tracker, build_map, raw_vectors, track
from roomprint.science.simulation import Building
from roomprint.tables import read_survey
from tests.bench.tracks import case
from tests.cases import placed, quarter_dead, recording, rooms
from tests.measures import Trace, calibration_error, in_bursts, louder, zones_of
from tests.reference import REFERENCE

MONITORS_APART_M = 10
ROOM_M = 5


class OpenFloor:
    """A simulated floor of any size: a grid of monitors, log-distance loss and 4 dB of noise."""

    def __init__(self, columns, rows):
        self.random, self.size = np.random.default_rng(0), np.array([columns, rows]) * MONITORS_APART_M
        self.places = (np.argwhere(np.ones((columns, rows))) + 0.5) @ [1, 1j] * MONITORS_APART_M
        self.monitors = [f"monitor-{number}" for number in range(len(self.places))]

    def anywhere(self, count):
        return self.random.random((count, 2)) * self.size

    def levels(self, xy):
        rssi = np.empty((len(xy), len(self.places)), np.float32)
        for row, place in enumerate(xy @ [1, 1j]):
            rssi[row] = self.random.normal(-40 - 35 * np.log10(1 + np.abs(self.places - place)), 4)
        rssi[rssi < -95] = -np.inf
        return rssi

    def zones(self, xy):
        return np.array([f"{x:.0f}-{y:.0f}" for x, y in xy // ROOM_M])

    def survey(self, points, repeats):
        xy = np.repeat(self.anywhere(points), repeats, axis=0)
        return Survey.from_levels(self.monitors, self.levels(xy), xy=xy, zone=self.zones(xy))


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def peak():
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"


def second(tracker, monitors, names, rssi, now):
    """One second in which every device is heard. Returns the tick, and the time to observe and tick."""
    heard = (np.flatnonzero(np.isfinite(column)) for column in rssi.T)
    batches = [
        (names[rows].tolist(), rssi[rows, at], np.full(len(rows), now)) for at, rows in enumerate(heard)
    ]

    def work():
        for monitor, batch in zip(monitors, batches, strict=True):
            tracker.monitor_reported(monitor, now)
            tracker.observe(monitor, *batch, now)
        return tracker.tick(now)

    return timed(work)


def ticks(columns=8, rows=5, points=500, seconds=6):
    floor, devices = OpenFloor(columns, rows), 5_000
    survey, xy = floor.survey(points, 4), floor.anywhere(devices)
    radio_map, build_s = timed(build_map, survey, Recipe(tune=points < 1000))
    tracker, names, times = Tracker(radio_map), np.arange(devices).astype(str), []
    for now in range(seconds):
        tick, took = second(tracker, floor.monitors, names, rssi := floor.levels(xy), float(now))
        times.append(took)
    truth = floor.zones(xy)
    right = (tick.estimates.zone == truth[np.array(tick.devices, int)]).mean()
    knn = KNeighborsClassifier(algorithm="brute").fit(raw_vectors(survey.rssi), survey.zone)
    guesses, knn_s = timed(knn.predict, raw_vectors(rssi))
    print(
        f"{len(floor.monitors)} monitors, {len(survey):,} fingerprints, {radio_map.summary['cells']:,} cells"
    )
    print(f"  built in {build_s:.1f} s; {devices:,} devices, {np.isfinite(rssi).sum():,} readings a second")
    print(f"  tick {np.median(times[1:]):.3f} s, {right:.0%} of zones right; {peak()}")
    print(f"  tick with no readings {timed(tracker.tick, float(seconds))[1]:.3f} s")
    print(f"  brute-force kNN, predict only {knn_s:.3f} s, {(guesses == truth).mean():.0%} right")


def without_a_rest(readings, times):
    """A recording over and over, as one device with no pauses. That gives the most to learn from."""
    columns = {name: np.tile(column, times) for name, column in vars(readings).items()}
    time = np.abs(np.diff(columns["time"], prepend=0)).clip(max=1).cumsum()
    return replace(readings, **columns | {"time": time, "device": np.full(len(time), "tag")})


def alone():
    """One device, played as `roomprint track` plays it, with learning from use."""
    played = {name: case(f"tracks/full/{name}") for name in ("sphere", "wifi-house")}
    played = {name: (survey, test.readings) for name, (survey, test) in played.items()}
    survey, test = case("tracks/brief/sphere")
    played["sphere, briefly surveyed and never still"] = survey, without_a_rest(test.readings, 4)
    for name, (survey, readings) in played.items():
        ticks, took = timed(sum, (1 for _ in track(build_map(survey), readings)))
        knn = KNeighborsClassifier(algorithm="brute").fit(raw_vectors(survey.rssi), survey.zone)
        _, knn_s = timed(list, map(knn.predict, raw_vectors(survey.rssi[:500])[:, None]))
        print(f"{name}, {ticks / 3600:.1f} h: {ticks / took:,.0f} times real time")
        print(f"  kNN, a row at a time, {500 / knn_s:,.0f}")


def large():
    ticks(50, 40, points=6_000, seconds=3)


def churn():
    floor = OpenFloor(4, 3)
    tracker = Tracker(build_map(floor.survey(60, 4)), max_devices=50_000)
    rssi = floor.levels(floor.anywhere(5_000))
    for now in range(30):
        names = (np.arange(len(rssi)) + now * len(rssi)).astype(str)
        tick, took = second(tracker, floor.monitors, names, rssi, float(now))
        if now % 10 == 9:
            print(f"{(now + 1) * len(rssi):,} addresses: {len(tick.devices):,} held, {took:.3f} s, {peak()}")


def builds():
    surveys = {"simulated building": Building().survey()}
    if (campus := REFERENCE / "cases/uji-campus/survey.csv.gz").exists():
        surveys["uji-campus"] = read_survey(campus)
    for name, survey in surveys.items():
        radio_map, took = timed(build_map, survey)
        stored = len(radio_map.to_bytes()) / 1e6
        print(
            f"{name}, {len(survey):,} fingerprints: built in {took:.1f} s, {stored:.2f} MB stored, {peak()}"
        )


def ternary():
    floor = OpenFloor(26, 20)
    survey, xy = floor.survey(5_000, 4), floor.anywhere(1_000)
    _, took = timed(FreeLocKNN().fit(survey.rssi, survey.zone).predict, floor.levels(xy))
    print(f"FreeLoc kNN, 520 monitors, {len(survey):,} fingerprints, 1,000 queries: {took:.1f} s, {peak()}")


def quality():
    def show(name, trace):
        delay = (
            f", median delay {np.median(trace.delays_s)} s of {len(trace.delays_s)}" if trace.delays_s else ""
        )
        print(
            f"{name}: {trace.accuracy:.1%} right, calibration error {trace.calibration_error:.3f}, "
            f"{trace.false_changes_per_hour:.1f} false changes per device-hour{delay}"
        )

    building = Building()
    readings, truth = building.walk(devices=20, seconds=300, seed=11)
    radio_map = build_map(building.survey(seed=1), layout=building.layout)
    show("simulated building", Trace(track(radio_map, readings, events=True), zones_of(truth)))
    if not (REFERENCE / "cases").exists():
        return
    show("office-walks in quadrants", recording("office-walks").trace())
    house = recording("house-rooms")
    show("house-rooms", house.trace())
    for db in (-10, 10):
        show(f"  {db:+} dB", house.trace(louder(house.readings, db)))
    show("  a burst every 30 s", house.trace(in_bursts(house.readings, 30, 0.8)))
    gains = dict(zip(house.map.monitors, (8, -8, -8, 8), strict=True))
    readings = house.with_gains(gains)
    for name, used in {
        "not corrected": None,
        "set": gains,
        "learned": house.gains_from(readings, "wrist2-2"),
    }.items():
        show(f"  gains of 8 dB, {name}", house.trace(readings, used))
    for db in (0, -10, 10):
        confidence, right = placed((built, replace(own, rssi=own.rssi + db)) for _, built, own in rooms())
        error = calibration_error(confidence, right)
        print(f"uji-rooms {db:+} dB: {right.mean():.1%} right, calibration error {error:.3f}")
    for name, pairs in zip(("dead", "never installed"), quarter_dead(), strict=True):
        print(f"  a quarter of the monitors {name}: {placed(pairs)[1].mean():.1%} right")


def run(name):
    with threadpool_limits(1):
        PARTS[name]()


PARTS = {part.__name__: part for part in (ticks, alone, large, churn, builds, ternary, quality)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        with ProcessPoolExecutor(1) as process:
            process.submit(run, chosen).result()
