"""The server's clock. It runs on uptime, and follows the wall clock only where that holds still."""

import logging
import math
import time
from collections.abc import Callable
from typing import Final

from roomprint_shared.uptime import uptime_s

log = logging.getLogger(__name__)

# A smaller difference from the wall clock is drift, and is taken up by at most `SLEW_S` at each check.
JUMP_S: Final = 2.0
SLEW_S: Final = 0.02
# A jump that is undone within this time is never followed.
HOLD_S: Final = 10.0
# A batch that was stamped just before a step reaches its tracker well within this time.
IN_FLIGHT_S: Final = 30.0


class Clock:
    """Three readings in Unix seconds, which agree until the wall clock jumps. Any thread may read them.

    `clock()` labels things and sets stored deadlines; it changes abruptly only in `step`. `steady()` never
    does, and times what is held in memory. `trusted()` decides what may be deleted.
    """

    def __init__(
        self,
        wall: Callable[[], float] = lambda: time.time(),
        uptime: Callable[[], float] = uptime_s,
        awake: Callable[[], float] = time.monotonic,
    ) -> None:
        """`uptime` goes on through a suspend, and `awake` does not."""
        self._wall, self._uptime, self._awake = wall, uptime, awake
        self._offset_s = self._steady_offset_s = self._trusted_offset_s = wall() - uptime()
        self._asleep_s = uptime() - awake()
        self._disturbed_at = uptime()
        self._last_step = -math.inf, 0.0  # its uptime and its size
        self._jump: tuple[float, float] | None = None  # the same, of a jump that has not yet lasted

    def __call__(self) -> float:
        """The server's time."""
        return self._uptime() + self._offset_s

    def steady(self) -> float:
        """The server's time as it would be had it taken no step since this process started."""
        return self._uptime() + self._steady_offset_s

    def trusted(self) -> float:
        """The server's time, less any leap forward that has not yet been confirmed."""
        return self._uptime() + min(self._offset_s, self._trusted_offset_s)

    @property
    def stepped_s(self) -> float:
        """What to add to a steady time to get the server's."""
        return self._offset_s - self._steady_offset_s

    @property
    def is_in_doubt(self) -> bool:
        """Whether the wall clock has jumped, and has neither come back nor been followed."""
        return self._jump is not None

    def steady_of(self, stamp: float) -> float:
        """The steady time of a recent server time, which may have been read just before a step."""
        now, (stepped_at, step_s) = self.steady(), self._last_step
        steady = stamp - self.stepped_s
        if self._uptime() - stepped_at < IN_FLIGHT_S:
            steady = max((t for t in (steady, steady + step_s) if t < now + JUMP_S / 2), default=now)
        return min(steady, now)

    def undisturbed_s(self) -> float:
        """The time since the process started, the clock stepped, or the machine woke from a suspend."""
        uptime = self._uptime()
        if (asleep_s := uptime - self._awake()) - self._asleep_s > JUMP_S:
            self._asleep_s, self._disturbed_at = asleep_s, uptime
        return uptime - self._disturbed_at

    def check(self) -> float | None:
        """Compare with the wall clock, about once a second. Returns the seconds of a jump that has lasted."""
        ahead_s, uptime = self._wall() - self(), self._uptime()
        if abs(ahead_s) < JUMP_S:
            if self._jump:
                log.warning("the system clock is back where it was; its jump was ignored")
            self._jump = None
            self._offset_s += max(-SLEW_S, min(ahead_s, SLEW_S))
        elif self._jump is None or abs(ahead_s - self._jump[1]) >= JUMP_S:
            log.warning("the system clock jumped %s; it is followed if that lasts", described(ahead_s))
            self._jump = uptime, ahead_s
        elif uptime - self._jump[0] >= HOLD_S:
            return ahead_s
        return None

    def step(self, seconds: float) -> None:
        """Follow a jump. The trusted time does not move forward with it."""
        self._disturbed_at = self._uptime()
        self._last_step, self._jump = (self._disturbed_at, seconds), None
        self._offset_s += seconds

    def distrust(self, seconds: float) -> None:
        """Keep the trusted time this far behind the server's."""
        self._trusted_offset_s = self._offset_s - seconds


def described(jump_s: float) -> str:
    """A jump in words, such as "back by 60 minutes"."""
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    unit, unit_s = next((pair for pair in units if abs(jump_s) >= 2 * pair[1]), ("seconds", 1))
    return f"{'forward' if jump_s > 0 else 'back'} by {abs(jump_s) / unit_s:,.0f} {unit}"
