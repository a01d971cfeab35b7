"""An 802.11 frame behind a radiotap header (IEEE 802.11-2020, 9.2)."""

from typing import Final

from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.radiotap import offsets
from roomprint_shared.addresses import BEACON_BSSID_PREFIX
from roomprint_shared.channels import channel_at

MONITOR_PREFIX: Final = bytes.fromhex(BEACON_BSSID_PREFIX.replace(":", ""))
HEADER_BYTES: Final = 24
TRANSMITTER_AT: Final = 10

# The first byte of a frame holds its version, type and subtype; the second, its direction.
PROBE_REQUEST, BEACON = 0x40, 0x80
VERSION_AND_TYPE, DATA = 0x0F, 0x08
DIRECTION, TO_ACCESS_POINT = 0x03, 0x01
_VERSION, _CONTROL_OR_EXTENSION = 0x03, 0x04
_BAD_FCS: Final = 0x40


def decode_wifi(frame: bytes, *, clients_only: bool = False) -> Heard | None:
    """The transmitter and level of a management or data frame; None for a frame that gives no reading.

    `clients_only` keeps probe requests, data sent to an access point, and other monitors' beacons.
    """
    try:
        start = frame[2] | frame[3] << 8
        fields = 8
        while frame[fields - 1] & 0x80:  # another presence word follows
            fields += 4
    except IndexError:
        raise MalformedFrameError("the radiotap header is cut short") from None
    flags, frequency, signal, end = offsets(frame[4:fields])
    if frame[0] or start < end or not fields <= start < len(frame):
        raise MalformedFrameError("not a whole radiotap header")
    if (flags and frame[flags] & _BAD_FCS) or not (transmitter := transmitter_of(frame, start, clients_only)):
        return None
    if not signal:
        raise NoSignalError
    channel = channel_at(frame[frequency] | frame[frequency + 1] << 8) if frequency else None
    return Heard(transmitter, (frame[signal] ^ 0x80) - 0x80, channel)


def transmitter_of(frame: bytes, start: int, clients_only: bool) -> str | None:
    """The sender's address in the 802.11 header at offset `start`; None for a frame that gives no reading."""
    kind = frame[start]
    if kind & _CONTROL_OR_EXTENSION:
        return None
    if kind & _VERSION or len(frame) < start + HEADER_BYTES:
        raise MalformedFrameError("not a whole 802.11 header")
    transmitter = frame[start + TRANSMITTER_AT : start + TRANSMITTER_AT + 6]
    if clients_only and not (
        kind == PROBE_REQUEST
        or (kind & VERSION_AND_TYPE == DATA and frame[start + 1] & DIRECTION == TO_ACCESS_POINT)
        or (kind == BEACON and transmitter.startswith(MONITOR_PREFIX))
    ):
        return None
    return transmitter.hex(":")
