"""An 802.11 frame behind a radiotap header (IEEE 802.11-2020, 9.2)."""

from collections.abc import Callable, Iterable
from typing import Final

from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.radiotap import offsets
from roomprint_shared.addresses import BEACON_BSSID_PREFIX
from roomprint_shared.channels import channel_at

MONITOR_PREFIX: Final = bytes.fromhex(BEACON_BSSID_PREFIX.replace(":", ""))
HEADER_BYTES: Final = 24
RECEIVER_AT, TRANSMITTER_AT, TRANSMITTER_END = 4, 10, 16

# The first byte of a frame holds its version, type and subtype; the second, its direction.
PROBE_REQUEST, BEACON = 0x40, 0x80
VERSION_AND_TYPE, DATA = 0x0F, 0x08
DIRECTION, TO_ACCESS_POINT = 0x03, 0x01
# Block ack request, block ack, PS-Poll and RTS: the control frames that clients send under their own address.
# They go at a basic rate, so they are heard where the data around them is too wide or too fast to decode.
NAMED_CONTROL: Final = (0x84, 0x94, 0xA4, 0xB4)
_VERSION, _CONTROL_OR_EXTENSION = 0x03, 0x04
_BAD_FCS: Final = 0x40
# Bounds memory under a flood of made-up addresses.
_MAX_ACCESS_POINTS: Final = 2_000

# Takes a frame and the offset of its 802.11 header. Gives the sender's address, or None for no reading.
FrameFilter = Callable[[bytes, int], bytes | None]


def any_sender(frame: bytes, start: int) -> bytes | None:
    """The filter that keeps every management and data frame."""
    if frame[start] & _CONTROL_OR_EXTENSION:
        return None
    if frame[start] & _VERSION or len(frame) < start + HEADER_BYTES:
        raise MalformedFrameError("not a whole 802.11 header")
    return frame[start + TRANSMITTER_AT : start + TRANSMITTER_END]


class ClientFilter:
    """Keeps probe requests, other monitors' beacons, and data and control frames sent to an access point.

    A control frame does not say which end is the access point. Those are known from `access_points`, from
    beacons, and from the data that is sent to them.
    """

    def __init__(self, access_points: Iterable[str] = ()) -> None:
        self._access_points = {bytes.fromhex(address.replace(":", "")) for address in access_points}

    def __call__(self, frame: bytes, start: int) -> bytes | None:
        """See `FrameFilter`."""
        kind = frame[start]
        if kind in NAMED_CONTROL:
            return self._control_sender(frame, start)
        if (sender := any_sender(frame, start)) is None or kind == PROBE_REQUEST:
            return sender
        if kind & VERSION_AND_TYPE == DATA and frame[start + 1] & DIRECTION == TO_ACCESS_POINT:
            self._learn(frame[start + RECEIVER_AT : start + TRANSMITTER_AT])
            return sender
        if kind == BEACON:
            if sender.startswith(MONITOR_PREFIX):
                return sender
            self._learn(sender)
        return None

    def _control_sender(self, frame: bytes, start: int) -> bytes | None:
        if len(frame) < start + TRANSMITTER_END:
            raise MalformedFrameError("not a whole control frame")
        at = start + TRANSMITTER_AT
        # Since 802.11ac, a sender sets its address's group bit to say that the frame signals a bandwidth.
        sender = bytes([frame[at] & 0xFE]) + frame[at + 1 : start + TRANSMITTER_END]
        known = self._access_points
        return sender if frame[start + RECEIVER_AT : at] in known and sender not in known else None

    def _learn(self, access_point: bytes) -> None:
        if len(self._access_points) < _MAX_ACCESS_POINTS:
            self._access_points.add(access_point)


def decode_wifi(frame: bytes, keep: FrameFilter = any_sender) -> Heard | None:
    """The sender and level of a frame that `keep` keeps; None for a frame that gives no reading."""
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
    if (flags and frame[flags] & _BAD_FCS) or not (sender := keep(frame, start)):
        return None
    if not signal:
        raise NoSignalError
    channel = channel_at(frame[frequency] | frame[frequency + 1] << 8) if frequency else None
    return Heard(sender.hex(":"), (frame[signal] ^ 0x80) - 0x80, channel)
