"""Advertisements as sniffers capture them from the air (Bluetooth Core Specification 5.4, vol. 6, B, 2).

Each sniffer's header is described under its link type at https://www.tcpdump.org/linktypes.html.
"""

from functools import cache
from struct import Struct
from typing import Final

from roomprint_agent.frames.ble import beacon_and_battery_in
from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError

# The signal in dBm, and flags.
_LE_HEADER: Final = Struct("<xb6xH")
_SIGNAL_VALID, _CRC_CHECKED, _CRC_VALID = 0x0002, 0x0400, 0x0800
# The protocol's version and the message's type; then a packet header's length, flags, and dBm without sign.
_NORDIC_HEADER: Final = Struct("<3xB2xBBBxB")
_NORDIC_MESSAGE_AT: Final = 7
_NORDIC_CRC_VALID: Final = 0x01
# Until version 3, every packet came as what is now a data packet.
_NORDIC_ADVERTISEMENT, _NORDIC_DATA = 0x02, 0x06
_CODED_PHY: Final = 2

_ADVERTISING_ACCESS_ADDRESS: Final = (0x8E89BED6).to_bytes(4, "little")
# The PDUs that an advertiser sends. Scan and connection requests name it too, but come from another device.
_DIRECTED, _EXTENDED = 1, 7
_LEGACY: Final = (0, _DIRECTED, 2, 4, 6)
_RANDOM_SENDER: Final = 0x40
_HAS_ADDRESS: Final = 0x01
_ADDRESS_BYTES, _CRC_BYTES = 6, 3
# The advertising channels' CRC, with its bits reversed as they are sent.
_CRC_START, _CRC_POLYNOMIAL = 0xAAAAAA, 0xDA6000


def decode_le_with_header(packet: bytes) -> Heard | None:
    """The advertiser in a packet of link type 256, from Sniffle, Ubertooth or Kismet; None for others."""
    if len(packet) < _LE_HEADER.size:
        raise MalformedFrameError("the sniffer's header is cut short")
    dbm, flags = _LE_HEADER.unpack_from(packet)
    if flags & (_CRC_CHECKED | _CRC_VALID) == _CRC_CHECKED:
        return None
    heard = _advertiser(packet[_LE_HEADER.size :], dbm, flags >> 14, check_crc=not flags & _CRC_CHECKED)
    if heard and not flags & _SIGNAL_VALID:
        raise NoSignalError
    return heard


def decode_nordic(message: bytes) -> Heard | None:
    """The advertiser in a message of link type 272, from an nRF Sniffer; None for others."""
    version, kind, header_bytes, flags, loss = _NORDIC_HEADER.unpack_from(message.ljust(_NORDIC_HEADER.size))
    wanted = _NORDIC_ADVERTISEMENT if version >= 3 else _NORDIC_DATA
    if len(message) < (_NORDIC_HEADER.size if kind == wanted else _NORDIC_MESSAGE_AT):
        raise MalformedFrameError("the sniffer's header is cut short")
    if kind != wanted or not flags & _NORDIC_CRC_VALID:
        return None
    return _advertiser(message[_NORDIC_MESSAGE_AT + header_bytes :], -loss, flags >> 4 & 7, check_crc=False)


def _advertiser(packet: bytes, dbm: int, phy: int, *, check_crc: bool) -> Heard | None:
    """`packet` begins at its access address, which on the coded PHY is followed by a coding indicator."""
    start = 5 if phy == _CODED_PHY else 4
    if len(packet) < start + 2:
        raise MalformedFrameError("the packet is cut short")
    kind, at, end = packet[start] & 0x0F, start + 2, start + 2 + packet[start + 1]
    if not packet.startswith(_ADVERTISING_ACCESS_ADDRESS) or kind not in (*_LEGACY, _EXTENDED):
        return None
    if len(packet) < end or at == end:
        raise MalformedFrameError("the packet is cut short")
    # A bit error in the address would make up a device. Sniffers that keep no CRC write zeros or nothing.
    if (
        check_crc
        and any(crc := packet[end : end + _CRC_BYTES])
        and not _crc(packet[start:end]).startswith(crc)
    ):
        return None
    data_at = end if kind == _DIRECTED else at + _ADDRESS_BYTES
    if kind == _EXTENDED:
        data_at = at + 1 + (packet[at] & 0x3F)
        if data_at == at + 1 or (data_at <= end and not packet[at + 1] & _HAS_ADDRESS):
            return None  # anonymous, or it only points to the packet that has the address
        at += 2
    if not at + _ADDRESS_BYTES <= data_at <= end:
        raise MalformedFrameError("the advertisement is too short for its address")
    address = packet[at : at + _ADDRESS_BYTES][::-1].hex(":")
    beacon, battery = beacon_and_battery_in(packet, data_at, end)
    return Heard(address, dbm, None, bool(packet[start] & _RANDOM_SENDER), beacon, battery)


def _crc(pdu: bytes) -> bytes:
    crc = _CRC_START
    for byte in pdu:
        crc = crc >> 8 ^ _crc_of_byte((crc ^ byte) & 0xFF)
    return crc.to_bytes(_CRC_BYTES, "little")


@cache
def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (_CRC_POLYNOMIAL if crc & 1 else 0)
    return crc
