"""Tells a quiet room from a hung adapter, and says which step of recovery is due. It has no clock."""

import math
from enum import Enum
from typing import Final

from roomprint_shared.retrying import backoff_s

# Access points beacon ten times a second, and tags advertise at least every ten seconds.
SILENCE_S: Final = 15.0
# Restarting a capture costs milliseconds of listening, and shows whether the adapter still answers.
_RESTART_GAP_S: Final = 60.0
# A reset costs seconds, and disturbs other users of the adapter, so each waits twice as long as the last.
_FIRST_RESET_GAP_S, _LONGEST_RESET_GAP_S = 60.0, 3600.0


class Recovery(Enum):
    """The steps of recovery, mildest first. Each value is worded for the log."""

    RESTART = "restart the capture"
    RESET = "reset the adapter"


class Watchdog:
    """Silence is a fault only where something was known to be transmitting.

    Elsewhere the room is taken to be quiet and the monitor goes on listening, but the capture is still
    restarted each minute and the adapter reset each hour, in case that is wrong.
    """

    def __init__(self) -> None:
        self.deaf = False
        self._silent_since: float | None = None
        self._restarted_at: float | None = None
        self._reset_at = -math.inf
        self._resets = 0
        self._was_reset = False

    @property
    def silent(self) -> bool:
        """Whether the silence has lasted long enough for recovery to have begun."""
        return self._restarted_at is not None

    def check(self, now: float, *, heard: bool, expects_traffic: bool) -> Recovery | None:
        """Note whether anything was heard since the last call, and return the step that is due."""
        if heard or self._silent_since is None:
            self.begin(now)
            return None
        if self._restarted_at is None:
            if now - self._silent_since < SILENCE_S:
                return None
            self.deaf, self._restarted_at = expects_traffic, now
            return Recovery.RESTART
        if self._was_reset and not expects_traffic:
            self.deaf = False  # it works after a reset, so the transmitters must have left
        if now - self._restarted_at < SILENCE_S:
            return None
        if self.deaf:
            reset_due = self.may_reset(now)
        else:
            reset_due = now - max(self._silent_since, self._reset_at) >= _LONGEST_RESET_GAP_S
        if reset_due:
            self.resetting(now)
            return Recovery.RESET
        if now - self._restarted_at >= _RESTART_GAP_S:
            self._restarted_at = now
            return Recovery.RESTART
        return None

    def begin(self, now: float) -> None:
        """Count silence from now."""
        self.deaf = self._was_reset = False
        self._silent_since, self._restarted_at = now, None

    def may_reset(self, now: float) -> bool:
        """Whether enough time has passed since the last reset for another."""
        gap_s = backoff_s(
            self._resets, first_s=_FIRST_RESET_GAP_S, longest_s=_LONGEST_RESET_GAP_S, jitter=False
        )
        return now - self._reset_at >= gap_s

    def resetting(self, now: float) -> None:
        """Note a reset, and double the wait before the next one."""
        if now - self._reset_at > 2 * _LONGEST_RESET_GAP_S:
            self._resets = 0  # the last one worked
        self._resets += 1
        self._reset_at, self._was_reset = now, True
        if self.silent:
            self._restarted_at = now
