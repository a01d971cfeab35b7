"""Enrolled devices' battery levels, from ingest to the database. Strangers' never come this far."""

import math
from contextlib import suppress
from typing import Final, NamedTuple

from roomprint.operations.site.config import Enrolled
from roomprint.storage.models import Device
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.batteries import Battery
from roomprint_shared.errors import NotFoundError

# A level changes over weeks, and its volts flicker in every advert. This spares an SD card.
WRITE_EVERY_S: Final = 60.0
# Some beacons give a percentage and volts in turn. The percentage says more, for as long as it keeps coming.
PERCENT_PREFERRED_S: Final = 3_600.0


class _Level(NamedTuple):
    device: Enrolled
    battery: Battery
    time: float  # by the steady clock


class HeardBatteries:
    """The levels that wait to be stored. Ingest adds to them, and another thread writes them."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, int], _Level] = {}  # by site and device id
        self._ever_written: set[tuple[str, int]] = set()
        self._written_at = -math.inf

    def hear(self, site: str, device: Enrolled, battery: Battery, steady_time: float) -> None:
        """Note a level, unless a better one is waiting."""
        held = self._waiting.get((site, device.id))
        if held is None or _replaces(battery, steady_time - held.time, held.battery.percent):
            self._waiting[site, device.id] = _Level(device, battery, steady_time)

    def write(self, store: Store) -> None:
        """Store all that wait, once a minute or as soon as a device gives its first level."""
        waiting, now = self._waiting.copy(), store.clock.steady()
        if waiting.keys() <= self._ever_written and now - self._written_at < WRITE_EVERY_S:
            return
        for name in {name for name, _ in waiting}:
            levels = {number: level for (of_site, number), level in waiting.items() if of_site == name}
            with suppress(NotFoundError), store.record(name) as site:
                _record(site, levels, store.clock.stepped_s)
        for key, level in waiting.items():
            if self._waiting[key] is level:
                del self._waiting[key]
        self._ever_written.update(waiting)
        self._written_at = now


def _record(site: OpenSite, levels: dict[int, _Level], stepped_s: float) -> None:
    for row in site.all(Device, Device.id.in_(levels)):
        device, battery, steady_time = levels[row.id]
        time = steady_time + stepped_s
        later_by_s = math.inf if row.battery_time is None else time - row.battery_time
        is_same_beacon = (row.address, row.irk) == (device.address, device.irk)
        if is_same_beacon and _replaces(battery, later_by_s, row.battery_percent):
            row.battery_percent, row.battery_volts, row.battery_time = *battery, time


def _replaces(battery: Battery, later_by_s: float, earlier_percent: float | None) -> bool:
    says_less = battery.percent is None and earlier_percent is not None
    return later_by_s >= (PERCENT_PREFERRED_S if says_less else 0)
