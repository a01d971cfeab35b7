"""The battery level in an advert's service data, in the three open formats that carry one."""

from collections.abc import Callable
from typing import Final

from roomprint_shared.batteries import Battery, battery_of

_BTHOME_PACKET_ID, _BTHOME_BATTERY = b"\x00", b"\x01"


def _eddystone_tlm(data: bytes) -> Battery | None:
    """Frame type 0x20 and version 0, which is the unencrypted one, then millivolts. Zero means no battery."""
    if len(data) < 14 or not data.startswith(b"\x20\x00"):
        return None
    return battery_of(volts=int.from_bytes(data[2:4]) / 1000)


def _battery_service(data: bytes) -> Battery | None:
    """One byte, as in the Battery Level characteristic. Some makers put longer data of their own here."""
    return battery_of(percent=data[0]) if len(data) == 1 else None


def _bthome(data: bytes) -> Battery | None:
    """Version 2, unencrypted. Objects come in order of id, so only the packet's id can precede the level."""
    if not data or data[0] & 0b1110_0011 != 0b0100_0000:
        return None
    objects = data[3:] if data[1:2] == _BTHOME_PACKET_ID else data[1:]
    return battery_of(percent=objects[1]) if objects[:1] == _BTHOME_BATTERY and len(objects) > 1 else None


# By the service's 16-bit UUID.
DECODERS: Final[dict[int, Callable[[bytes], Battery | None]]] = {
    0xFEAA: _eddystone_tlm,
    0x180F: _battery_service,
    0xFCD2: _bthome,
}
