"""Each device's recent level at each monitor that heard it. Pairs that were not heard take no memory."""

from dataclasses import dataclass, fields
from typing import Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask
from roomprint.science.parameters import LEVEL_MEMORY, WINDOW_S
from roomprint.science.tracking.monitors import MonitorStatus

_MONITOR_BITS: Final = 24


class Spans(NamedTuple):
    """When some devices have been sending."""

    began: Floats  # the first reading since each one's last pause
    last: Floats  # its newest reading
    window_s: Floats  # how far back its fingerprint reaches

    def take(self, rows: Ints) -> "Spans":
        """Those of some of the devices."""
        return Spans(*(column[rows] for column in self))


class LoudestCatches(NamedTuple):
    """For each device that has new readings, the monitor that heard it loudest."""

    device: Ints
    previous: Floats  # when that monitor had last caught it; minus infinity if not within its window


@dataclass(frozen=True, eq=False)
class Windows:
    """An entry per device and monitor, in that order. It never changes; its methods give a new one."""

    device: Ints  # a slot in the table of devices
    monitor: Ints
    rssi: Floats  # the exponentially weighted mean
    weight: Floats
    latest: Floats  # the plain mean of the readings that came last
    time: Floats  # of the newest reading

    @classmethod
    def empty(cls) -> Self:
        """With no entries."""
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), *np.empty((4, 0)))

    def where(self, kept: Mask | Ints) -> Self:
        """Some of the entries, chosen by mask or indices."""
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))

    def with_readings(
        self, device: Ints, monitor: Ints, rssi: Floats, time: Floats, window_s: Floats
    ) -> tuple[Self, LoudestCatches]:
        """Merge in new readings. `window_s` is by slot, and sets how soon older ones are forgotten."""
        old = len(self.device)
        keys = np.append(self.device << _MONITOR_BITS | self.monitor, device << _MONITOR_BITS | monitor)
        order = np.argsort(keys, kind="stable")
        keys, rssi, time = keys[order], np.append(self.rssi, rssi)[order], np.append(self.time, time)[order]
        begins = np.diff(keys, prepend=-1) != 0
        starts, entry = np.flatnonzero(begins), np.cumsum(begins) - 1
        device, monitor = keys[starts] >> _MONITOR_BITS, keys[starts] & (1 << _MONITOR_BITS) - 1
        newest = np.full(len(starts), -np.inf)
        np.maximum.at(newest, entry, time)
        weight = np.append(self.weight, np.ones(len(keys) - old))[order]
        weight *= np.exp((time - newest[entry]) / (LEVEL_MEMORY * window_s)[device][entry])
        total = np.asarray(np.bincount(entry, weight), float)

        # The sort is stable, so an old entry comes before the new readings of its device and monitor.
        is_new, was_there = order >= old, order[starts] < old
        count = np.diff(starts, append=len(keys)) - was_there
        latest = np.bincount(entry, rssi * is_new) / np.maximum(count, 1)
        latest[count == 0] = self.latest[order[starts[count == 0]]]
        merged = type(self)(device, monitor, np.bincount(entry, weight * rssi) / total, total, latest, newest)

        level, loudest = np.where(count > 0, latest, -np.inf), np.full(len(window_s), np.finfo(float).min)
        np.maximum.at(loudest, device, level)
        best = np.flatnonzero(level == loudest[device])
        best = best[np.diff(device[best], prepend=-1) != 0]
        return merged, LoudestCatches(device[best], np.where(was_there[best], time[starts[best]], -np.inf))

    def entries_of(self, devices: Ints) -> tuple[Ints, NDArray[np.intp]]:
        """The devices' entries, each with its device's index in `devices`."""
        starts = np.searchsorted(self.device, devices)
        counts = np.searchsorted(self.device, devices, side="right") - starts
        row = np.repeat(np.arange(len(devices)), counts)
        return starts[row] + np.arange(len(row)) - (np.cumsum(counts) - counts)[row], row

    def by_neighbourhood(self, wanted: Mask) -> Ints:
        """The wanted slots that have entries, neighbours together, so that a batch needs few map tiles."""
        first = np.flatnonzero(np.diff(self.device, prepend=-1))
        first = first[wanted[self.device[first]]]
        return self.device[first[np.argsort(self.monitor[first], kind="stable")]]

    def fingerprints(self, devices: Ints, status: MonitorStatus, spans: Spans) -> Levels:
        """(devices, monitors), in dBm.

        A monitor has not heard a device only if it has reported since the device began, and lately, and
        has been listening for the device's whole window. Otherwise its silence is no evidence.
        """
        began, last, window_s = (column[:, None] for column in spans)
        missed = (status.complete_until >= began) & (status.complete_until + status.window_s / 2 >= last)
        missed &= status.listening_since - status.window_s <= last - (window_s - WINDOW_S)
        rssi = np.where(missed, np.float32(-np.inf), np.float32(np.nan))
        entries, row = self.entries_of(devices)
        rssi[row, self.monitor[entries]] = self.rssi[entries]
        return rssi
