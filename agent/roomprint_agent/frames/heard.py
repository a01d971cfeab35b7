"""The result of decoding a frame, and the errors that decoding raises."""

from typing import NamedTuple

from roomprint_shared.batteries import Battery


class Heard(NamedTuple):
    """All that is kept of a frame or an advertising report."""

    address: str
    rssi: float
    channel: int | None = None
    random: bool | None = None
    beacon: str | None = None
    battery: Battery | None = None


class MalformedFrameError(ValueError):
    """The frame is cut short or contradicts itself."""


class NoSignalError(ValueError):
    """The frame is valid, but has no RSSI."""
