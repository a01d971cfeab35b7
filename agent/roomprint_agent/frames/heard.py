"""What a frame yields, and the ways in which it can fail to."""

from typing import NamedTuple


class Heard(NamedTuple):
    """All that is kept of a frame or an advertising report."""

    address: str
    rssi: float
    channel: int | None = None
    random: bool | None = None
    beacon: str | None = None


class MalformedFrameError(ValueError):
    """The frame is cut short or contradicts itself."""


class NoSignalError(ValueError):
    """The frame is sound, but the radio did not say how loud it was."""
