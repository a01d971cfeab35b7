"""What home automation is told: each enrolled device's zone, and whether each zone is occupied."""

import math
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from sqlalchemy import select

from roomprint.operations.history import events
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.storage.models import Device, Monitor
from roomprint.storage.store import OpenSite, Store

# Home Assistant stores every change, and the count of a busy zone changes each second.
COUNT_EVERY_S: Final = 5.0


class DevicePresence(NamedTuple):
    """Where a device is. While it is unavailable, `zone` is where it was last placed."""

    available: bool
    home: bool
    zone: str | None


class SitePresence(NamedTuple):
    """A site at one moment."""

    listening: bool  # any monitor is
    devices: dict[str, DevicePresence]  # by device key
    unheard: set[str]  # the zones that are not listened to
    occupied: dict[str, bool | None]  # by zone; None where that is unknown
    counts: dict[str, int]  # by zone; empty while no monitor is listening


class PresenceReader:
    """Reads one site's presence again and again, and queries its zones only after an event or an edit.

    Zones are those of the devices' last events, so that home automation and webhooks agree.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._config: SiteConfig | None = None
        self._last_event = -1
        self._zones: dict[str, str] = {}
        self._unmonitored: set[str] = set()
        self._counts: dict[str, int] = {}
        self._counted = -math.inf

    def read(self, config: SiteConfig, shown: Sequence[EstimateSnapshot]) -> SitePresence:
        """The presence now. It queries the database, so call it from a thread."""
        self._follow(config)
        now, listening = self._store.clock(), any(snapshot.listening for snapshot in shown)
        if not listening:
            self._counts = {}
        elif not self._counts or abs(now - self._counted) >= COUNT_EVERY_S:
            counts = snapshots.occupancy(shown, config, now).zones
            self._counts = {count.zone: count.devices for count in counts if count.zone in config.zones}
            self._counted = now
        devices = {}
        for key, device in config.enrolled.items():
            found, zone = snapshots.find(shown, key), self._zones.get(device.name)
            state = found[0].state[found[1]] if found else "away" if listening else "unavailable"
            home = zone is not None or state not in ("away", "outside")
            devices[key] = DevicePresence(bool(state != "unavailable"), home, zone)
        unheard = config.zones.keys() - snapshots.listened_zones(shown)
        zones = occupied(config, devices, unheard | self._unmonitored)
        return SitePresence(listening, devices, unheard, zones, self._counts)

    def _follow(self, config: SiteConfig) -> None:
        with self._store.read(config.name) as site:
            last_event = events.last_id(site)
            if config is self._config and last_event == self._last_event:
                return
            placed = select(Device.name, Device.zone).filter_by(site_id=config.id)
            self._zones = {name: zone for name, zone in site.db.execute(placed) if zone}
            self._unmonitored = _zones_with_own_monitors_down(site)
        self._config, self._last_event, self._counts = config, last_event, {}


def occupied(
    config: SiteConfig, devices: Mapping[str, DevicePresence], unheard: set[str]
) -> dict[str, bool | None]:
    """Whether each zone holds a device that a person carries. Strangers, pets' tags and keys do not count.

    A zone is never called empty without evidence. It is unknown (None) while it is among the `unheard`, while
    a carried device that was last in it is unavailable, and while the site has no carried device.
    """
    carried = [devices[key] for key, device in config.enrolled.items() if device.carried]
    held = {device.zone for device in carried if device.available}
    unknown = unheard.union(device.zone for device in carried if not device.available)
    return {
        zone: True if zone in held else None if zone in unknown or not carried else False
        for zone in config.zones
    }


def _zones_with_own_monitors_down(site: OpenSite) -> set[str]:
    """Neighbouring monitors may still listen to these, but would take a device that enters for their own."""
    monitors = site.all(Monitor, Monitor.zone.is_not(None))
    states = {(monitor.zone or "", radio.up) for monitor in monitors for radio in monitor.radios}
    return {zone for zone, up in states if up is False and (zone, True) not in states}
