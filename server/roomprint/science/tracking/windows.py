"""Each device's recent level at each monitor that heard it. Pairs that were not heard take no memory."""

from dataclasses import dataclass, fields
from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask
from roomprint.science.tracking.monitors import MonitorStatus

MEMORY_S: Final = 0.8  # a reading's weight in the mean falls by a factor of e in this time
_MONITOR_BITS: Final = 24


@dataclass(frozen=True, eq=False)
class Windows:
    """An entry per device and monitor, in that order. It never changes; its methods give a new one."""

    device: Ints  # a slot in the table of devices
    monitor: Ints
    rssi: Floats  # the weighted mean
    weight: Floats
    time: Floats  # of the newest reading

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0))

    def where(self, kept: Mask | Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))

    def with_readings(self, device: Ints, monitor: Ints, rssi: Floats, time: Floats) -> Self:
        keys = np.concatenate(
            [self.device << _MONITOR_BITS | self.monitor, device << _MONITOR_BITS | monitor]
        )
        order = np.argsort(keys, kind="stable")
        keys, rssi, time = keys[order], np.append(self.rssi, rssi)[order], np.append(self.time, time)[order]
        begins = np.diff(keys, prepend=-1) != 0
        starts, entry = np.flatnonzero(begins), np.cumsum(begins) - 1
        newest = np.maximum.reduceat(time, starts)
        weight = np.append(self.weight, np.ones(len(device)))[order] * np.exp(
            (time - newest[entry]) / MEMORY_S
        )
        total = np.asarray(np.bincount(entry, weight), float)
        device, monitor = np.divmod(keys[starts], 1 << _MONITOR_BITS)
        return type(self)(device, monitor, np.bincount(entry, weight * rssi) / total, total, newest)

    def entries_of(self, devices: Ints) -> tuple[Ints, NDArray[np.intp]]:
        """The devices' entries, each with its device's index in `devices`."""
        starts = np.searchsorted(self.device, devices)
        counts = np.searchsorted(self.device, devices, side="right") - starts
        row = np.repeat(np.arange(len(devices)), counts)
        return starts[row] + np.arange(len(row)) - (np.cumsum(counts) - counts)[row], row

    def by_neighbourhood(self, devices: Ints) -> Ints:
        """Those that have entries, with neighbours together, so that a batch needs few of a map's tiles."""
        first = np.flatnonzero(np.diff(self.device, prepend=-1))
        first = first[np.isin(self.device[first], devices)]
        return self.device[first[np.argsort(self.monitor[first], kind="stable")]]

    def fingerprints(self, devices: Ints, status: MonitorStatus, began: Floats, last: Floats) -> Levels:
        """(devices, monitors), for devices that have been sending from `began` to `last`.

        A monitor has not heard a device only if it has reported since the device began, and lately.
        Otherwise its report is still on the way, or it has just died.
        """
        witness = (status.witnessed_until >= began[:, None]) & (
            status.witnessed_until + status.window_s / 2 >= last[:, None]
        )
        rssi = np.where(witness, np.float32(-np.inf), np.float32(np.nan))
        entries, row = self.entries_of(devices)
        rssi[row, self.monitor[entries]] = self.rssi[entries]
        return rssi
