"""Which channel to be on. It follows from the server's time and orders, so monitors hop together."""

import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from statistics import median
from typing import Final

from roomprint_shared.uptime import uptime_s
from roomprint_shared.wire import Orders, WideChannel

# The 2.4 GHz channels that do not overlap, where phones probe most.
_USUAL_CHANNELS: Final = (1, 6, 11)
# Tuning takes tens of milliseconds on the quickest adapters.
_SHORTEST_DWELL_S: Final = 0.1
# A pinned channel is set again this often, in case another program has moved the adapter.
_RETUNE_S: Final = 30
# The median of a few changes of channel is not moved by one that the system delayed.
_FEWEST_TUNINGS, _MOST_TUNINGS = 3, 15
# The whole site's dwell follows the reported time, which therefore ignores changes of less than this share.
_TUNING_TOLERANCE: Final = 0.25
# The share of time spent listening is averaged over about this long, and is first given after a third of it.
_SHARE_S: Final = 10.0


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


class TuningTime:
    """How long one adapter takes to change channel. `seconds` is None until it has done so a few times."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        self._recent_s: deque[float] = deque(maxlen=_MOST_TUNINGS)

    def add(self, took_s: float) -> None:
        """Note one change of channel."""
        self._recent_s.append(took_s)
        if len(self._recent_s) >= _FEWEST_TUNINGS:
            usual_s = median(self._recent_s)
            if self.seconds is None or abs(usual_s - self.seconds) > _TUNING_TOLERANCE * self.seconds:
                self.seconds = round(usual_s, 3)


class Hopper:
    """Keeps an adapter on the channel that is due, and measures how much of the time it is there."""

    def __init__(
        self,
        tune: Callable[[int, WideChannel | None], None],
        usable: Collection[int],
        tuning: TuningTime,
        clock: Callable[[], float] = uptime_s,
    ) -> None:
        """`tune` moves the adapter, and blocks until it is listening again."""
        self.channel: int | None = None
        self._tune, self._usable, self._tuning, self._clock = tune, usable, tuning, clock
        self._tuned: tuple[int, WideChannel | None, float] | None = None
        self._plan: tuple[Sequence[int], float] | None = None
        # On our own clock: the last call, the end of its tuning, and when the next channel falls due.
        self._called_at = self._ready_at = self._due_at = clock()
        self._listened_s = self._passed_s = 0.0

    @property
    def listening_share(self) -> float | None:
        """The share of recent time that was spent on the agreed channel; None until that can be said."""
        return round(self._listened_s / self._passed_s, 2) if self._passed_s >= _SHARE_S / 3 else None

    def follow(
        self, channels: Sequence[int], widths: Sequence[WideChannel], dwell: float, server_time: float
    ) -> None:
        """Tune if another channel is due. Of two widths for one channel, the first is taken."""
        now = self._clock()
        self._account(now, (channels, dwell))
        channel = channel_now(channels, dwell, server_time, self._usable)
        if channel is None:
            self.channel = self._tuned = None
            self._ready_at = self._due_at = now
            return
        wide = next((each for each in widths if each.channel == channel), None)
        if (wanted := (channel, wide, server_time // _RETUNE_S)) != self._tuned:
            self._tune(channel, wide)
            if channel != self.channel:
                self._tuning.add(self._clock() - now)
            self.channel, self._tuned = channel, wanted
        self._ready_at = self._clock()
        self._due_at = self._ready_at + self._left_s(channels, dwell, server_time + self._ready_at - now)

    def _left_s(self, channels: Sequence[int], dwell: float, server_time: float) -> float:
        """How much longer the tuned channel is the agreed one. A slow adapter may have missed its turn."""
        if channel_now(channels, dwell, server_time, self._usable) != self.channel:
            return 0
        stays = channel_now(channels, dwell, server_time + dwell, self._usable) == self.channel
        return math.inf if stays else dwell - server_time % dwell

    def _account(self, now: float, plan: tuple[Sequence[int], float]) -> None:
        """Add the time since the last call to the averages, which start afresh with each new plan."""
        if plan == self._plan:
            passed_s = now - self._called_at
            kept = math.exp(-passed_s / _SHARE_S)
            self._listened_s = kept * self._listened_s + max(0, min(now, self._due_at) - self._ready_at)
            self._passed_s = kept * self._passed_s + passed_s
        else:
            self._listened_s = self._passed_s = 0.0
        self._called_at, self._plan = now, plan
