"""Readings that wait for the next tick, so that a batch costs little and the work is done in bulk."""

from collections.abc import Sequence
from itertools import compress, repeat
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint_shared.wire import WEAKEST_DBM

_NO_BATCH: Final = 0, np.empty(0), np.empty(0), np.empty(0, bool)


class PendingReadings(NamedTuple):
    """Readings as columns, with monitors by number and levels in dBm."""

    devices: list[str]
    monitor: Ints
    rssi: Floats
    time: Floats


class Inbox:
    """The batches since the last tick, and the devices that were forgotten meanwhile."""

    def __init__(self) -> None:
        self._empty()

    def __bool__(self) -> bool:
        return bool(self._devices or self._forgotten)

    def _empty(self) -> None:
        self._devices: list[str] = []
        self._batches: list[tuple[int, Floats, Floats, Mask]] = [_NO_BATCH]
        self._forgotten: dict[str, int] = {}  # each with the number of readings that had come by then

    def put(self, monitor: int, devices: Sequence[str], rssi: Floats, time: Floats, late: Mask) -> None:
        """Add one monitor's batch."""
        if not len(devices) == len(rssi) == len(time):
            raise ValueError("each reading needs a device, a level and a time")
        if len(devices):
            self._devices.extend(devices)
            self._batches.append((monitor, rssi, time, late))

    def forget(self, device: str) -> None:
        """Drop the device's readings so far, but not any that come later."""
        self._forgotten[device] = len(self._devices)

    def take(self) -> tuple[list[str], PendingReadings]:
        """The devices that were forgotten, and the readings that are neither late nor from before that."""
        devices, forgotten = self._devices, self._forgotten
        monitors, levels, times, late = zip(*self._batches, strict=True)
        self._empty()
        rssi = np.concatenate(levels)
        columns = np.array(monitors).repeat(list(map(len, times))), rssi, np.concatenate(times)
        # Placeholders such as 0, 100 and -200 are no readings. A band's correction can take a level past 0.
        kept = (rssi >= WEAKEST_DBM) & (rssi < 100) & (rssi != 0) & ~np.concatenate(late)
        if forgotten:
            kept &= np.fromiter(map(forgotten.get, devices, repeat(0)), np.int64) <= np.arange(len(devices))
        if kept.all():
            return list(forgotten), PendingReadings(devices, *columns)
        return list(forgotten), PendingReadings(
            list(compress(devices, kept.tolist())), *(column[kept] for column in columns)
        )
