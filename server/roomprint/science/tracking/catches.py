"""What the zone filter takes in: each monitor's last report of a device, without the window's smoothing."""

from typing import NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import NOT_HEARD, Floats, Ints, Levels, Mask
from roomprint.science.estimators.tiles import Scores
from roomprint.science.parameters import WINDOW_S
from roomprint.science.tracking.monitors import MonitorStatus
from roomprint.science.tracking.windows import Entries, Spans, Windows


class Catches(NamedTuple):
    """What the map's monitors made of some devices' last second. Catches are in order of their row."""

    row: Ints
    monitor: Ints
    rssi: Levels
    misses: Scores  # (devices, monitors): how much each silence counts, from 0 to 1


class CatchReader:
    """Reads the catches of one zone model's monitors out of the windows."""

    def __init__(self, monitors: Ints, ignored: Mask) -> None:
        """`monitors` has the tracker's number for each of the model's columns."""
        self._monitors, self._used = monitors, ~ignored
        self._column_of = np.full(monitors.max() + 2, -1)  # the last stands for any higher number
        self._column_of[monitors[self._used]] = np.flatnonzero(self._used)

    def read(
        self,
        windows: Windows,
        entries: Entries,
        spans: Spans,
        missed_s: Floats,
        status: MonitorStatus,
        gains: Levels,
        fingerprints: Levels,
    ) -> Catches:
        """Those of the devices with these entries. `gains` and `fingerprints` are by monitor number."""
        (at, row), monitor = entries, windows.monitor[entries.at]
        until = np.minimum(spans.last[row], status.reported[monitor])
        current = windows.time[at] > until - np.maximum(status.cadence_s, 1)[monitor]
        column = self._column_of.take(monitor, mode="clip")
        used = column >= 0
        caught, missed = (used & current).nonzero()[0], (used & ~current).nonzero()[0]
        # The more seldom a device is caught, the less it says that a monitor has missed it.
        misses = (fingerprints.take(self._monitors, axis=1) == NOT_HEARD).astype(np.float32)
        if np.count_nonzero(misses):
            misses *= self._used * (WINDOW_S / spans.window_s).astype(np.float32)[:, None]
        if len(missed):
            misses.put(row[missed] * misses.shape[1] + column[missed], np.exp(-missed_s)[row[missed]])
        levels = windows.latest[at[caught]].astype(np.float32) - gains[monitor[caught]]
        return Catches(row[caught], column[caught], levels, misses)
