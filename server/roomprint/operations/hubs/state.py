"""What a hub is shown: its own devices, and the site's zones."""

import hashlib
from collections.abc import Sequence

from pydantic import Field

from roomprint.operations.history.presence import PresenceReader
from roomprint.operations.schema import Output
from roomprint.operations.site.config import SiteConfig, device_key
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.storage.models import HubDevice, HubPlace, StoredZone
from roomprint.storage.store import Store


class HubDeviceState(Output):
    """One of a hub's devices, and where it is."""

    id: int
    name: str
    address: str | None
    irk_digest: str | None = Field(description="SHA-256 of its IRK, in whichever byte order sorts first.")
    carried: bool
    available: bool = Field(description="False during an outage, when the next two say nothing.")
    home: bool
    zone: str | None


class HubZoneState(Output):
    """One zone of the site."""

    id: int
    name: str
    area: str | None = Field(description="The key of the hub's area that it stands for.")
    occupied: bool | None = Field(description="A device that a person carries is in it. null: unknown.")
    devices: int | None = Field(description="Its count. null: unknown, or not asked for.")


class HubState(Output):
    """All that a hub shows. Ids are unique within the site's UUID, and outlast a rename."""

    uuid: str
    devices: list[HubDeviceState]
    zones: list[HubZoneState]


class HubReader:
    """Reads one hub's state again and again, and queries its links only after an edit."""

    def __init__(self, store: Store, hub: str, *, counts: bool) -> None:
        self._store, self._hub, self._counts = store, hub, counts
        self._presence = PresenceReader(store)
        self._config: SiteConfig | None = None
        self._devices: list[str] = []
        self._zones: list[tuple[int, str, str | None]] = []

    def read(self, config: SiteConfig, shown: Sequence[EstimateSnapshot]) -> HubState:
        """The state now. It queries the database, so call it from a thread."""
        if config is not self._config:
            self._follow(config)
        presence = self._presence.read(config, shown)
        counted = presence.counts.keys() - presence.unheard if self._counts else set()
        devices = [
            HubDeviceState(
                **device._asdict(), **presence.devices[key]._asdict(), irk_digest=_digest(device.irk)
            )
            for key in self._devices
            if (device := config.enrolled.get(key))
        ]
        zones = [
            HubZoneState(
                id=number,
                name=name,
                area=area,
                occupied=presence.occupied.get(name),
                devices=presence.counts[name] if name in counted else None,
            )
            for number, name, area in self._zones
        ]
        return HubState(uuid=str(config.uuid), devices=devices, zones=zones)

    def _follow(self, config: SiteConfig) -> None:
        with self._store.read(config.name) as site:
            links = site.all(HubDevice, HubDevice.hub == self._hub)
            places = site.all(HubPlace, HubPlace.hub == self._hub, HubPlace.kind == StoredZone.__tablename__)
            areas = {place.row_id: place.key for place in places}
            self._devices = [device_key(link.device_id) for link in links]
            self._zones = [(zone.id, zone.name, areas.get(zone.id)) for zone in site.all(StoredZone)]
        self._config = config


def _digest(irk: bytes | None) -> str | None:
    """The hub has the key, and finds it by this; the key itself never leaves the server."""
    return hashlib.sha256(min(irk, irk[::-1])).hexdigest() if irk else None
