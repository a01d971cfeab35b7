"""Runs a recording through the tracker that the server uses."""

from collections.abc import Iterator, Mapping
from math import ceil

import numpy as np

from roomprint.science.bands import to_reference
from roomprint.science.fingerprints import Readings
from roomprint.science.maps import RadioMap
from roomprint.science.tracking.ticks import Tick
from roomprint.science.tracking.tracker import Tracker


def track(
    radio_map: RadioMap, readings: Readings, gains: Mapping[str, float] | None = None
) -> Iterator[Tick]:
    """A tick for each whole second at which a device is present, from the readings up to that second."""
    tracker = Tracker(radio_map)
    tracker.set_gains(gains or {})
    rssi = to_reference(readings.rssi, readings.channel)
    started: set[str] = set()
    done = 0
    now = ceil(readings.time[0]) if len(readings) else 0
    while done < len(readings):
        due = slice(done, int(np.searchsorted(readings.time, now, side="right")))
        started.update(readings.monitor[due].tolist())
        for monitor in sorted(started):
            own = due.start + np.flatnonzero(readings.monitor[due] == monitor)
            tracker.monitor_reported(monitor, now)
            tracker.observe(monitor, readings.device[own].tolist(), rssi[own], readings.time[own], now)
        tick = tracker.tick(now)
        yield tick
        done = due.stop
        now = now + 1 if tick.devices or done == len(readings) else ceil(readings.time[done])
