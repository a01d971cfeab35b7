"""The three ways to know a device: by a fixed address, as an iBeacon, or by a key of Private BLE Device."""

import hashlib
import struct
from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple
from uuid import UUID

from bluetooth_data_tools import get_cipher_for_irk, resolve_private_address
from homeassistant.components import bluetooth
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import device_registry as dr

from .inventory import as_name
from .state import DeviceState

_APPLE: Final = 0x004C
_IBEACON_PREFIX: Final = b"\x02\x15"
_IBEACON: Final = struct.Struct(">16sHH")  # UUID, major and minor
_MAC_LENGTH: Final = len("c0:ff:ee:00:00:01")


class Phone(NamedTuple):
    """A device of the Private BLE Device integration."""

    name: str
    irk: bytes

    def made(self, address: str) -> bool:
        """Whether its key made this address. On macOS an address is a UUID, which no key makes."""
        return len(address) == _MAC_LENGTH and resolve_private_address(get_cipher_for_irk(self.irk), address)


class Candidate(NamedTuple):
    """A device that could be tracked."""

    name: str
    detail: str  # tells it from others of that name
    identity: dict[str, str]  # as the server takes it


def ibeacon_in(manufacturer_data: Mapping[int, bytes]) -> str | None:
    """The iBeacon identity in an advert, as the server spells it."""
    data = manufacturer_data.get(_APPLE, b"")
    if not data.startswith(_IBEACON_PREFIX) or len(data) < len(_IBEACON_PREFIX) + _IBEACON.size:
        return None
    uuid, major, minor = _IBEACON.unpack_from(data, len(_IBEACON_PREFIX))
    return f"ibeacon:{UUID(bytes=uuid)}:{major}:{minor}"


def key_of(device: DeviceState) -> str:
    """The key under which `candidates` lists a tracked device."""
    return device["irk_digest"] or device["address"] or ""


@callback
def phones(hass: HomeAssistant) -> dict[str, Phone]:
    """The phones by their keys' digests, which is how the server refers to a key."""
    found = {}
    for entry in hass.config_entries.async_entries("private_ble_device", include_ignore=False):
        irk = bytes.fromhex(entry.data["irk"])
        name = _given_name(dr.async_entries_for_config_entry(dr.async_get(hass), entry.entry_id))
        found[hashlib.sha256(min(irk, irk[::-1])).hexdigest()] = Phone(name or entry.title, irk)
    return found


@callback
def candidates(hass: HomeAssistant) -> dict[str, Candidate]:
    """The phones, and then the iBeacons and fixed addresses that are being heard, the loudest first."""
    known, registry = phones(hass), dr.async_get(hass)
    found = {
        digest: Candidate(as_name(phone.name), "Private BLE Device", {"irk": phone.irk.hex()})
        for digest, phone in known.items()
    }
    scanners = {scanner.source for scanner in bluetooth.async_current_scanners(hass)}
    adverts = bluetooth.async_discovered_service_info(hass, connectable=False)
    for advert in sorted(adverts, key=lambda advert: -advert.rssi):
        if advert.address in scanners or any(phone.made(advert.address) for phone in known.values()):
            continue
        beacon = ibeacon_in(advert.manufacturer_data)
        if beacon:
            # The iBeacon Tracker integration adds the address to the id, unless that changes.
            group = beacon.removeprefix("ibeacon:").replace(":", "_")
            ids = {("ibeacon", group), ("ibeacon", f"{group}_{advert.address}")}
            devices = registry.async_get_devices(identifiers=ids)
        else:
            devices = registry.async_get_devices(connections={(dr.CONNECTION_BLUETOOTH, advert.address)})
        is_unnamed = advert.name.replace("-", ":") == advert.address
        name = _given_name(devices) or (None if is_unnamed else advert.name)
        # Private addresses begin with the bits 01. So do some makers' fixed ones, which have a name.
        if beacon or name or advert.address[0] not in "4567":
            address = beacon or advert.address.lower()
            name = as_name(name or ("iBeacon" if beacon else "Unnamed device"))
            found.setdefault(address, Candidate(name, f"{address}, {advert.rssi} dBm", {"address": address}))
    return found


def _given_name(devices: Iterable[dr.BaseDeviceEntry]) -> str | None:
    return next((device.name_by_user for device in devices if device.name_by_user), None)
