"""HCI advertising reports (Bluetooth Core Specification 5.4, vol. 4, E, 7.7.65.2 and 7.7.65.13)."""

from functools import lru_cache
from struct import Struct
from typing import Final
from uuid import UUID

from roomprint_agent.frames import batteries
from roomprint_agent.frames.heard import Heard, MalformedFrameError
from roomprint_shared.addresses import eddystone, ibeacon
from roomprint_shared.batteries import Battery

LE_META_EVENT: Final = 0x3E
APPLE: Final = 0x004C
IBEACON_PREFIX: Final = b"\x02\x15"
# UUID, major, minor, and the level to expect at one metre.
IBEACON: Final = Struct(">16sHHb")

_LEGACY, _EXTENDED = 0x02, 0x0D
_RSSI_NOT_AVAILABLE: Final = 127
_ANONYMOUS: Final = 0xFF
_SHORTEST_BEACON_BYTES: Final = 21
_SERVICE_DATA: Final = 0x16
# An advertising structure's type, then its company or service, least significant byte first.
_IBEACON_DATA, _EDDYSTONE_DATA = b"\xff\x4c\x00" + IBEACON_PREFIX, b"\x16\xaa\xfe"


def decode_ble(event: bytes) -> list[Heard]:
    """The reports in one HCI event, which starts at its event code. Other events give none."""
    heard: list[Heard] = []
    try:
        if event[0] != LE_META_EVENT or event[2] not in (_LEGACY, _EXTENDED):
            return heard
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
            if level != _RSSI_NOT_AVAILABLE and event[sender] != _ANONYMOUS:
                address = event[sender + 6 : sender : -1].hex(":")
                beacon, battery = beacon_and_battery_in(event, data_at, data_end)
                heard.append(
                    Heard(address, (level ^ 0x80) - 0x80, None, event[sender] & 1 == 1, beacon, battery)
                )
    except IndexError:
        raise MalformedFrameError("the event is cut short") from None
    if not at <= 2 + event[1] <= len(event):
        raise MalformedFrameError("the event is cut short")
    return heard


def reports_in(event: bytes) -> int:
    """How many advertising reports an event has, counting those without a level."""
    return (
        event[3] if len(event) > 3 and event[0] == LE_META_EVENT and event[2] in (_LEGACY, _EXTENDED) else 0
    )


def beacon_and_battery_in(event: bytes, at: int, end: int) -> tuple[str | None, Battery | None]:
    """Steps from one advertising structure to the next, and looks inside only the kinds wanted."""
    beacon = battery = None
    while at + 1 < end and event[at]:
        start, at = at + 1, at + 1 + event[at]
        if at > end:
            break
        if event[start] == _SERVICE_DATA and at - start > 3:
            decode = batteries.DECODERS.get(event[start + 1] | event[start + 2] << 8)
            battery = battery or (decode(event[start + 3 : at]) if decode else None)
        if beacon or at - start < _SHORTEST_BEACON_BYTES:
            continue
        if event.startswith(_IBEACON_DATA, start):
            beacon = ibeacon_in(event[start + 3 : at])
        elif event.startswith(_EDDYSTONE_DATA, start):
            beacon = eddystone_in(event[start + 3 : at])
    return beacon, battery


def ibeacon_in(apple_data: bytes) -> str | None:
    """The identity in Apple's manufacturer data, if that is an iBeacon's."""
    if not apple_data.startswith(IBEACON_PREFIX) or len(apple_data) < 2 + IBEACON.size:
        return None
    return _ibeacon(apple_data[2 : 2 + IBEACON.size])


# Spelling out a UUID costs more than all the rest of a report.
@lru_cache(maxsize=1_024)
def _ibeacon(fields: bytes) -> str:
    uuid, major, minor, _ = IBEACON.unpack(fields)
    return ibeacon(UUID(bytes=uuid), major, minor)


def eddystone_in(service_data: bytes) -> str | None:
    """The identity in Eddystone's service data, if that is a UID frame (type 0)."""
    if len(service_data) < 18 or service_data[0] != 0:
        return None
    return eddystone(service_data[2:12], service_data[12:18])
