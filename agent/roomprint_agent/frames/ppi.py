"""Packets behind a Per-Packet Information header (CACE's PPI specification), as Kismet and AirPcap write."""

from struct import Struct
from typing import Final

from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.wifi import FrameFilter, any_sender
from roomprint_shared.channels import channel_at

# Version, flags, the length of the header with its fields, and the link type of what follows.
_HEADER: Final = Struct("<BBHI")
_ALIGNED: Final = 0x01
_FIELD: Final = Struct("<HH")
_WIFI_COMMON: Final = 2
# Of that field: flags, MHz and the signal in dBm.
_COMMON: Final = Struct("<8xH2xH4xbx")
_BAD_FCS_OR_PHY_ERROR: Final = 0x0C
_UNKNOWN_DBM: Final = -128


def link_type(packet: bytes) -> int:
    """The pcap link type of the packet inside."""
    return _header(packet)[2]


def payload(packet: bytes) -> bytes:
    """The packet inside, for a link type that brings its own signal field."""
    return packet[_header(packet)[1] :]


def decode_ppi(packet: bytes, keep: FrameFilter = any_sender) -> Heard | None:
    """As `decode_wifi`, for a bare 802.11 frame whose level is in PPI's 802.11-Common field."""
    header_flags, start, _ = _header(packet)
    flags, mhz, dbm = _common_field(packet[:start], aligned=bool(header_flags & _ALIGNED))
    if flags & _BAD_FCS_OR_PHY_ERROR or not (sender := keep(packet, start)):
        return None
    if dbm == _UNKNOWN_DBM:
        raise NoSignalError
    return Heard(sender.hex(":"), dbm, channel_at(mhz))


def _header(packet: bytes) -> tuple[int, int, int]:
    version, flags, length, inner = _HEADER.unpack_from(packet.ljust(_HEADER.size))
    if version or not _HEADER.size <= length < len(packet):
        raise MalformedFrameError("not a whole PPI header")
    return flags, length, inner


def _common_field(header: bytes, *, aligned: bool) -> tuple[int, ...]:
    at = _HEADER.size
    while at + _FIELD.size <= len(header):
        kind, size = _FIELD.unpack_from(header, at)
        start, at = at + _FIELD.size, at + _FIELD.size + size
        if at > len(header) or (kind == _WIFI_COMMON and size < _COMMON.size):
            raise MalformedFrameError("a PPI field is cut short")
        if kind == _WIFI_COMMON:
            return _COMMON.unpack_from(header, start)
        at += -at % 4 if aligned else 0
    return 0, 0, _UNKNOWN_DBM
