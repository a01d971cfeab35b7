"""Enrolled devices: those that the operator has named, and that alone have a history."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Final
from uuid import UUID

from pydantic import AfterValidator, Field, SecretStr

from roomprint.operations.schema import ETag, Input, Output
from roomprint.operations.site import device_labels, irk, near_misses
from roomprint.operations.site.config import Enrolled, device_key
from roomprint.operations.site.settings import SOONEST_AWAY_S
from roomprint.operations.site.tags import Tags
from roomprint.storage import etags
from roomprint.storage.models import Device, Erasure, OptOut
from roomprint.storage.store import OpenSite
from roomprint_shared.addresses import address_kind, canonical, parse_ibeacon
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.wire import RADIOS, Name, Radio

MAX_ENROLLED: Final = 50_000
ADDRESS_HELP: Final = (
    "A MAC address, a beacon identity or other text. A near miss of the first two is refused, "
    f"unless `{near_misses.EXACT}` is put before it."
)
IRK_HELP: Final = "Hex or base64, in either byte order. Never shown again."


def _plain_lines(text: str) -> str:
    lines = text.strip().splitlines()
    if any(character < " " and character != "\t" for line in lines for character in line):
        raise ValueError("notes cannot contain control characters")
    return "\n".join(lines)


class DeviceChange(Input):
    """The fields to set on a device. It must be left with an address, an IRK or both."""

    name: Name | None = Field(None, description="A new name.")
    address: Name | None = Field(None, description=ADDRESS_HELP)
    irk: SecretStr | None = Field(None, description=IRK_HELP)
    type: Name | None = Field(None, description="What it is, such as an infusion pump.")
    tags: Tags = Field([], description="These replace its tags. Searches and alert rules can name them.")
    notes: Annotated[str, Field(max_length=2_000), AfterValidator(_plain_lines)] = ""
    fixture: bool = Field(False, description="Such as a television: located, but left out of counts.")
    carried: bool = Field(False, description="A person carries it, so the zone that it is in is occupied.")
    away_after_s: float | None = Field(
        None,
        ge=SOONEST_AWAY_S,
        le=86_400,
        description="It is away after this silence. Unset: as for the site.",
    )


class BatteryLevel(Output):
    """The last battery level that a device gave. It is kept however old it is."""

    percent: float | None
    volts: float | None = Field(description="Some beacons give only this.")
    time: float = Field(description="When it was heard, in Unix seconds.")


class DeviceInfo(Output):
    """An enrolled device, without its IRK."""

    name: str
    address: str | None
    has_irk: bool
    type: str | None
    tags: list[str]
    notes: str
    battery: BatteryLevel | None
    fixture: bool
    carried: bool
    away_after_s: float | None
    usual_pause_s: float | None = Field(description="How long it is known to fall silent without leaving.")
    never_heard: bool = Field(description="No monitor has heard it since its address or IRK was set.")
    warning: str | None
    etag: ETag


def describe(row: Device) -> DeviceInfo:
    """A device as the API shows it."""
    return DeviceInfo(
        name=row.name,
        address=row.address,
        has_irk=row.irk is not None,
        type=row.type,
        tags=row.tags,
        notes=row.notes,
        battery=None
        if row.battery_time is None
        else BatteryLevel(percent=row.battery_percent, volts=row.battery_volts, time=row.battery_time),
        fixture=row.fixture,
        carried=row.carried,
        away_after_s=row.away_after_s,
        usual_pause_s=row.usual_pause_s,
        never_heard=not row.heard,
        warning=_warning(row),
        etag=etags.of(row),
    )


def rotation_warning(address: str, radio: Radio, random: bool | None = None) -> str | None:
    """A warning if, on this radio, the address is one that its device replaces."""
    if address_kind(address, radio, random) == "stable":
        return None
    if radio == "wifi":
        return "As a Wi-Fi address this is a private one, which the device may change."
    return "As a BLE address this looks like one that changes every few minutes; enrol its IRK instead."


def stored_address_warning(address: str) -> str | None:
    """A warning for a near miss that was stored as exact text, or before near misses were refused."""
    if canonical(address) != address:
        return "This never matches: it is another spelling of an address that is already listed. Delete it."
    cause = near_misses.why_unmatchable(address)
    return cause and f"This matches only if a monitor reports exactly this text: {cause}."


def put(site: OpenSite, name: str, change: DeviceChange) -> DeviceInfo:
    """Enrol a device, or change the fields given. No two devices share an address or an IRK."""
    row = site.ensure(Device, name, limit=MAX_ENROLLED)
    given, address, key = change.model_fields_set, row.address, row.irk
    if "address" in given and change.address != address:
        row.address = _unclaimed_address(site, row, change.address) if change.address else None
    if "irk" in given:
        row.irk = _unclaimed_irk(site, row, change.irk) if change.irk else None
    for field in given - {"name", "address", "irk"}:
        setattr(row, field, getattr(change, field))
    if row.address is None and row.irk is None:
        raise BadInputError("a device needs an address or an IRK")
    if row.fixture and row.carried:
        raise BadInputError("a device is either a fixture or carried by a person, and cannot be both")
    if change.name and change.name != name:
        site.rename(row, change.name)
    if row.address not in (address, None) or row.irk not in (*irk.both_orders(key or b""), None):
        row.heard = False
        row.battery_percent = row.battery_volts = row.battery_time = None  # they were another beacon's
    former = {*row.former_labels, name, address} - {row.name, row.address}
    row.former_labels = sorted(filter(None, former))
    return describe(row)


def delete(site: OpenSite, name: str) -> None:
    """Delete a device. Its events go now, and its readings soon. Its surveys stay, under a neutral label."""
    row = site.named(Device, name)
    device_labels.neutralise(site, row)
    site.add(Erasure(device=device_key(row.id), asked=site.now))
    site.db.delete(row)


def record_heard(site: OpenSite, devices: Iterable[Enrolled]) -> None:
    """Note that these devices have been heard, unless their identity has been changed since."""
    heard = {(device.id, device.address, device.irk) for device in devices}
    for row in site.all(Device, ~Device.heard, Device.id.in_({number for number, _, _ in heard})):
        if (row.id, row.address, row.irk) in heard:
            row.heard = True
            site.reconfigured()


def record_pauses(site: OpenSite, pauses_s: Mapping[int, float]) -> None:
    """Store the rhythms that the tracker has learned, by device id, so that they outlast a restart."""
    for row in site.all(Device, Device.id.in_(pauses_s)):
        row.usual_pause_s = round(pauses_s[row.id]) or None


def _warning(row: Device) -> str | None:
    if row.address is None:
        return None if row.irk else "This never matches: its IRK was already listed. Delete it."
    if not row.heard and (warning := stored_address_warning(row.address)):
        return warning
    warnings = (rotation_warning(row.address, radio) for radio in RADIOS if not row.irk)
    return " ".join(filter(None, warnings)) or None


def _unclaimed_address(site: OpenSite, row: Device, text: str) -> str:
    address = near_misses.checked(text)
    if (beacon := parse_ibeacon(address)) and beacon[0] == UUID(site.row.uuid):
        raise BadInputError("this is one of the site's monitors, beaconing for a survey, and not a device")
    if owner := site.last(Device, Device.address == address, Device.id != row.id):
        raise ConflictError(f"this address is already enrolled, as {owner.name!r}")
    if site.last(OptOut, OptOut.address == address):
        raise ConflictError("this address has opted out; take it off that list first")
    return address


def _unclaimed_irk(site: OpenSite, row: Device, secret: SecretStr) -> bytes:
    key = irk.checked(secret)
    if owner := site.last(Device, Device.irk.in_(irk.both_orders(key)), Device.id != row.id):
        raise ConflictError(f"this IRK is already enrolled, as {owner.name!r}")
    if site.last(OptOut, OptOut.irk.in_(irk.both_orders(key))):
        raise ConflictError("this IRK has opted out; take it off that list first")
    return key
