"""The asset register: the enrolled devices, each with where it is or was last seen."""

from collections.abc import Sequence

from pydantic import Field

from roomprint.operations.history import last_seen
from roomprint.operations.history.last_seen import LastSeen
from roomprint.operations.schema import ListQuery, OptionalUnixTime, Output
from roomprint.operations.site import devices
from roomprint.operations.site.config import device_key
from roomprint.operations.site.devices import DeviceInfo
from roomprint.operations.site.tags import folded
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot, State
from roomprint.storage.models import Device
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name, Text


class RegisterQuery(ListQuery):
    """Which devices to list. Case matters only in a zone's name."""

    search: Text = Field(
        "", description="Words that must each be in its name, address, type, tags, notes or zone."
    )
    tag: Name | None = None
    type: Name | None = None
    zone: Name | None = Field(None, description="Where it was last seen.")


class RegisteredDevice(DeviceInfo):
    """An enrolled device, with its whereabouts."""

    state: State
    last_seen: LastSeen | None


class RegisterRow(Output):
    """A device as a row of a table, which can be imported again."""

    name: str
    address: str | None
    has_irk: bool
    type: str | None
    tags: list[str]
    notes: str
    fixture: bool
    carried: bool
    away_after_s: float | None
    state: State
    zone: str | None = None
    last_seen: OptionalUnixTime = None
    battery_percent: float | None = None
    battery_volts: float | None = None
    battery_time: OptionalUnixTime = None

    @classmethod
    def of(cls, device: RegisteredDevice) -> "RegisterRow":
        """The same device, with its nested fields as columns."""
        seen = {"zone": device.last_seen.zone, "last_seen": device.last_seen.time} if device.last_seen else {}
        battery = {f"battery_{field}": value for field, value in device.battery or ()}
        return cls.model_validate(dict(device) | seen | battery)


def describe(site: OpenSite, row: Device, shown: Sequence[EstimateSnapshot]) -> RegisteredDevice:
    """A device as the API lists it."""
    found = snapshots.find(shown, device_key(row.id))
    state = found[0].state[found[1]] if found else snapshots.unheard(shown, row.name, site.now)["state"]
    whereabouts = {"state": str(state), "last_seen": last_seen.of(row, shown)}
    return RegisteredDevice.model_validate(dict(devices.describe(row)) | whereabouts)


def listed(site: OpenSite, query: RegisterQuery, shown: Sequence[EstimateSnapshot]) -> list[RegisteredDevice]:
    """The devices that a query asks for, by name."""
    described = (describe(site, row, shown) for row in site.all(Device))
    return [device for device in described if _matches(device, query)]


def _matches(device: RegisteredDevice, query: RegisterQuery) -> bool:
    zone = device.last_seen.zone if device.last_seen else None
    text = " ".join(
        filter(None, (device.name, device.address, device.type, *device.tags, device.notes, zone))
    )
    return (
        all(word in text.casefold() for word in query.search.casefold().split())
        and (query.tag is None or folded(query.tag) in map(folded, device.tags))
        and (query.type is None or query.type.casefold() == (device.type or "").casefold())
        and query.zone in (None, zone)
    )
