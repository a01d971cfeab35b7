"""Runs a recording through the tracker that the server uses."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import ceil

import numpy as np

from roomprint.science.data.bands import to_reference
from roomprint.science.data.fingerprints import Readings
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import LONGEST_PAUSE_S
from roomprint.science.tracking.learning.offline import OfflineLearner
from roomprint.science.tracking.ticks import Tick
from roomprint.science.tracking.tracker import Tracker


def track(
    radio_map: RadioMap,
    readings: Readings,
    gains: Mapping[str, float] | None = None,
    *,
    events: bool = False,
    learn: bool = True,
) -> Iterator[Tick]:
    """A tick for each whole second at which a device is present, from the readings up to that second.

    A monitor counts as listening from its first reading. Every device is learned from, as an enrolled one
    is. With `learn` off, the map stays as it is.
    With `events`, the ticks also have its events, and it stays in them when it is away.
    """
    tracker = Tracker(radio_map)
    if gains:
        gains_db = np.array([gains.get(name, 0) for name in readings.monitor.tolist()], np.float32)
        readings = replace(readings, rssi=readings.rssi - gains_db)
    learner = OfflineLearner(tracker, radio_map, readings)
    tracker.keep(readings.device.tolist())
    rssi = to_reference(readings.rssi, readings.channel)
    monitors, monitor = np.unique(readings.monitor, return_inverse=True)
    started: dict[str, None] = {}
    done, now = 0, ceil(readings.time[0]) if len(readings) else 0
    while done < len(readings):
        due = np.arange(done, np.searchsorted(readings.time, now, side="right"))
        done += len(due)
        due = due[np.argsort(monitor[due], kind="stable")]
        for own in np.split(due, np.flatnonzero(np.diff(monitor[due])) + 1) if len(due) else ():
            name = str(monitors[monitor[own[0]]])
            started[name] = None
            tracker.observe(name, readings.device[own].tolist(), rssi[own], readings.time[own], now)
        for name in started:
            tracker.monitor_reported(name, now, cadence_s=1.0)
        if learn:
            learner.advance(now)
        tick = tracker.tick(now)
        away = tick.state == "away"
        if events:
            yield tick
        else:
            yield tick.of_rows(np.flatnonzero(~away)) if away.any() or tick.events else tick
            # Too long gone to be pausing. A recording can have millions of addresses that never return.
            for row in np.flatnonzero(away & (tick.age_s > LONGEST_PAUSE_S)).tolist():
                tracker.forget(tick.devices[row])
        now = ceil(readings.time[done]) if away.all() and done < len(readings) else now + 1
