"""Each device's recent level at each monitor that heard it. Pairs that were not heard take no memory."""

from dataclasses import dataclass
from typing import Final, NamedTuple, Self

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels
from roomprint.science.data.grouping import runs, sort_with_order
from roomprint.science.parameters import LEVEL_MEMORY, WINDOW_S
from roomprint.science.tracking.monitors import MonitorStatus

_FAINTER_THAN_ANY: Final = np.finfo(float).min


class Spans(NamedTuple):
    """When some devices have been sending."""

    began: Floats  # the first reading since each one's last pause
    last: Floats  # its newest reading
    window_s: Floats  # how far back its fingerprint reaches

    def take(self, rows: Ints) -> "Spans":
        """Those of some of the devices."""
        return Spans(*(column[rows] for column in self))


class Entries(NamedTuple):
    """Some devices' entries in the windows."""

    at: Ints  # their indices
    row: Ints  # which of those devices each belongs to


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

    def where(self, kept: Ints) -> Self:
        """Some of the entries, by their indices."""
        return type(self)(*(column[kept] for column in vars(self).values()))

    def with_readings(
        self, device: Ints, monitor: Ints, rssi: Floats, time: Floats, window_s: Floats, monitors: int
    ) -> tuple[Self, LoudestCatches]:
        """Merge in new readings. `window_s` is by slot, and sets how soon older ones are forgotten."""
        old = len(self.device)
        device, monitor = np.concatenate([self.device, device]), np.concatenate([self.monitor, monitor])
        keys, order = sort_with_order(device * monitors + monitor)
        rssi, time = np.concatenate([self.rssi, rssi])[order], np.concatenate([self.time, time])[order]
        starts, ends = runs(keys)
        count, first = ends - starts, order[starts]
        entry, device, monitor = np.arange(len(starts)).repeat(count), device[first], monitor[first]
        newest = time[starts]
        np.maximum.at(newest, entry, time)
        weight = np.concatenate([self.weight, np.ones(len(order) - old)])[order]
        ages = (time - newest[entry]) / (LEVEL_MEMORY * window_s)[device][entry]
        weight *= np.exp(ages, dtype=np.float32)
        total = np.asarray(np.bincount(entry, weight), float)

        # The sort is stable, so an old entry comes before the new readings of its device and monitor.
        was_there = first < old
        count -= was_there
        latest = np.bincount(entry, rssi * (order >= old)) / np.maximum(count, 1)
        level, unchanged = latest.copy(), (count == 0).nonzero()[0]
        level[unchanged], latest[unchanged] = -np.inf, self.latest[first[unchanged]]
        merged = type(self)(device, monitor, np.bincount(entry, weight * rssi) / total, total, latest, newest)

        loudest = np.full(len(window_s), _FAINTER_THAN_ANY)
        np.maximum.at(loudest, device, level)
        best = (level == loudest[device]).nonzero()[0]
        best = best[runs(device[best])[0]]
        return merged, LoudestCatches(device[best], np.where(was_there[best], time[starts[best]], -np.inf))

    def entries_of(self, devices: Ints) -> Entries:
        """The entries of these devices, in their order."""
        starts = self.device.searchsorted(devices)
        counts = self.device.searchsorted(devices, "right") - starts
        row = np.arange(len(devices)).repeat(counts)
        return Entries((starts + counts - counts.cumsum()).repeat(counts) + np.arange(len(row)), row)

    def by_neighbourhood(self, devices: Ints) -> Ints:
        """These devices, in the order of the first monitor that hears each."""
        first = self.monitor.take(self.device.searchsorted(devices), mode="clip")
        return devices[first.argsort(kind="stable")]

    def fingerprints(self, entries: Entries, status: MonitorStatus, spans: Spans) -> Levels:
        """(devices, monitors), in dBm.

        A monitor has not heard a device only if it has reported since the device began, and lately, and
        has been listening for the device's whole window. Otherwise its silence is no evidence.
        """
        began, last, window_s = spans.began[:, None], spans.last[:, None], spans.window_s[:, None]
        missed = (status.complete_until >= began) & (status.complete_until + status.window_s / 2 >= last)
        missed &= status.listening_since - status.window_s <= last - (window_s - WINDOW_S)
        rssi = np.where(missed, np.float32(-np.inf), np.float32(np.nan))
        rssi.put(entries.row * rssi.shape[1] + self.monitor[entries.at], self.rssi[entries.at])
        return rssi
