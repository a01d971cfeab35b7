"""Which channel to be on. It follows from the server's time and orders, so monitors hop together."""

from collections.abc import Collection, Sequence
from typing import Final

from roomprint_shared.wire import Orders

# The 2.4 GHz channels that do not overlap, where phones probe most.
_USUAL_CHANNELS: Final = (1, 6, 11)
# Tuning takes tens of milliseconds on some adapters.
_SHORTEST_DWELL_S: Final = 0.1


def rota(orders: Orders, nearby: Sequence[int]) -> Sequence[int]:
    """The server's channels or, until it names some, those of the nearest access points."""
    return orders.channels or sorted(nearby[: len(_USUAL_CHANNELS)]) or _USUAL_CHANNELS


def dwell_s(orders: Orders) -> float:
    """Seconds to stay on each channel: as ordered, but long enough for an adapter to tune."""
    return max(orders.dwell_s, _SHORTEST_DWELL_S)


def channel_now(
    channels: Sequence[int], dwell: float, server_time: float, usable: Collection[int]
) -> int | None:
    """An adapter that lacks this turn's channel goes early to the next that it has, and so stays in step."""
    turn = int(server_time / dwell)
    upcoming = (channels[(turn + ahead) % len(channels)] for ahead in range(len(channels)))
    return next((channel for channel in upcoming if channel in usable), None)
