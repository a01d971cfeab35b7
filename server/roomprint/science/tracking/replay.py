"""Runs a recording through the tracker that the server uses."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roomprint.science.data.bands import to_reference
from roomprint.science.data.fingerprints import Ints, Readings
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import numbered, runs
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import LONGEST_PAUSE_S
from roomprint.science.tracking.learning.offline import OfflineLearner
from roomprint.science.tracking.ticks import Tick
from roomprint.science.tracking.tracker import Tracker


class _Batch(NamedTuple):
    """The readings of one monitor in the second that ends at this time."""

    second: int
    monitor: str
    rows: Ints


@refuses_tables
def track(
    radio_map: RadioMap,
    readings: Readings,
    gains: Mapping[str, float] | None = None,
    *,
    events: bool = False,
    learn: bool = True,
    until: float = -np.inf,
) -> Iterator[Tick]:
    """A tick for each whole second at which a device is present, from the readings up to that second.

    A monitor counts as listening from its first reading. Every device is learned from, as an enrolled one
    is. With `learn` off, the map stays as it is.
    With `events`, the ticks also have its events, and it stays in them when it is away.
    The ticks end with the last reading, or go on `until` a later time.
    """
    tracker = Tracker(radio_map)
    if gains:
        gains_db = np.array([gains.get(name, 0) for name in readings.monitor.tolist()], np.float32)
        readings = replace(readings, rssi=readings.rssi - gains_db)
    learner = OfflineLearner(tracker, radio_map, readings)
    tracker.keep(readings.device.tolist())
    rssi = to_reference(readings.rssi, readings.channel)
    batches = _batches(readings)
    started: dict[str, None] = {}
    batch = next(batches, None)
    now = batch.second if batch else 0
    while batch or now <= until:
        while batch and batch.second <= now:
            started[batch.monitor] = None
            own = batch.rows
            tracker.observe(batch.monitor, readings.device[own].tolist(), rssi[own], readings.time[own], now)
            batch = next(batches, None)
        for name in started:
            tracker.monitor_reported(name, now, cadence_s=1.0)
        if learn:
            learner.advance(now)
        tick = tracker.tick(now)
        away = (tick.state == "away").nonzero()[0]
        if events:
            yield tick
        else:
            yield tick.of_rows(np.flatnonzero(tick.state != "away")) if len(away) or tick.events else tick
            # Too long gone to be pausing. A recording can have millions of addresses that never return.
            for row in away[tick.age_s[away] > LONGEST_PAUSE_S].tolist():
                tracker.forget(tick.devices[row])
        if len(away) < len(tick.devices):
            now += 1
        elif batch:
            now = batch.second
        else:
            return


def _batches(readings: Readings) -> Iterator[_Batch]:
    """In order of time, and then of the monitors' names."""
    second = np.ceil(readings.time).astype(np.int64)
    batch = numbered(second, readings.monitor)
    order = batch.argsort(kind="stable")
    for start, end in zip(*runs(batch[order]), strict=True):
        yield _Batch(int(second[order[start]]), str(readings.monitor[order[start]]), order[start:end])
