"""HCI advertising reports (Bluetooth Core Specification 5.4, vol. 4, E, 7.7.65.2 and 7.7.65.13)."""

from struct import Struct
from typing import Final
from uuid import UUID

from roomprint_agent.frames.heard import Heard, MalformedFrameError
from roomprint_shared.addresses import eddystone, ibeacon

LE_META_EVENT: Final = 0x3E
APPLE: Final = 0x004C
IBEACON_PREFIX: Final = b"\x02\x15"
# UUID, major, minor, and the level to expect at one metre.
IBEACON: Final = Struct(">16sHHb")

_LEGACY, _EXTENDED = 0x02, 0x0D
_RSSI_NOT_AVAILABLE: Final = 127
_ANONYMOUS: Final = 0xFF
# An advertising structure's type, then its company or service, least significant byte first.
_APPLE_DATA, _EDDYSTONE_DATA = b"\xff\x4c\x00", b"\x16\xaa\xfe"


def decode_ble(event: bytes) -> list[Heard]:
    """The reports in one HCI event, which starts at its event code. Other events give none."""
    try:
        if event[0] != LE_META_EVENT or event[2] not in (_LEGACY, _EXTENDED):
            return []
        if len(event) < 2 + event[1]:
            raise MalformedFrameError("the event is cut short")
        return _reports(event[: 2 + event[1]])
    except IndexError:
        raise MalformedFrameError("the event is shorter than its reports") from None


def _reports(event: bytes) -> list[Heard]:
    heard = []
    at = 4
    for _ in range(event[3]):
        if event[2] == _LEGACY:
            sender, data_at = at + 1, at + 9
            data_end = data_at + event[data_at - 1]
            level, at = event[data_end], data_end + 1
        else:
            sender, data_at = at + 2, at + 24
            data_end = data_at + event[data_at - 1]
            level, at = event[at + 13], data_end
            if at > len(event):
                raise MalformedFrameError("the event is shorter than its reports")
        if level != _RSSI_NOT_AVAILABLE and event[sender] != _ANONYMOUS:
            address = event[sender + 6 : sender : -1].hex(":")
            random = bool(event[sender] & 1)
            heard.append(
                Heard(address, (level ^ 0x80) - 0x80, None, random, _beacon(event[data_at:data_end]))
            )
    return heard


def _beacon(data: bytes) -> str | None:
    if _APPLE_DATA + IBEACON_PREFIX not in data and _EDDYSTONE_DATA not in data:
        return None
    at = 0
    while at < len(data) and data[at]:
        structure = data[at + 1 : at + 1 + data[at]]
        if structure.startswith(_APPLE_DATA) and (identity := ibeacon_in(structure[3:])):
            return identity
        if structure.startswith(_EDDYSTONE_DATA) and (identity := eddystone_in(structure[3:])):
            return identity
        at += 1 + data[at]
    return None


def ibeacon_in(apple_data: bytes) -> str | None:
    """The identity in Apple's manufacturer data, if that is an iBeacon's."""
    if not apple_data.startswith(IBEACON_PREFIX) or len(apple_data) < 2 + IBEACON.size:
        return None
    uuid, major, minor, _ = IBEACON.unpack_from(apple_data, 2)
    return ibeacon(UUID(bytes=uuid), major, minor)


def eddystone_in(service_data: bytes) -> str | None:
    """The identity in Eddystone's service data, if that is a UID frame (type 0)."""
    if len(service_data) < 18 or service_data[0] != 0:
        return None
    return eddystone(service_data[2:12], service_data[12:18])
