"""Notices a driver whose signal levels are missing, impossible or all the same."""

from collections.abc import Sequence
from typing import Final

from roomprint_agent.frames.heard import Heard
from roomprint_shared.wire import is_possible

# One frame without a usable level can be our own, or part of an aggregate; this many in a row cannot.
_UNUSABLE_FRAMES: Final = 20
# Real levels vary by a decibel or more from frame to frame, even for one sender.
_SAME_FRAMES, _SAME_SENDERS = 200, 5


class LevelCheck:
    """Follows one receiver's levels. A single good frame ends the fault that `problem` names."""

    def __init__(self, least_frames: int = _UNUSABLE_FRAMES) -> None:
        """It takes `least_frames` in a row without a usable level to make a fault."""
        self._least_frames = least_frames
        # Since the last usable level.
        self._unusable = 0
        self._impossible_dbm: set[float] = set()
        # Since the level last changed.
        self._same_dbm: float | None = None
        self._same = 0
        self._senders: set[str] = set()

    def add(self, heard: Sequence[Heard], without_level: int = 0) -> None:
        """Take in one burst of frames, and the number of its frames that had no level at all."""
        levels = {one.rssi for one in heard}
        usable = set(filter(is_possible, levels))
        if not usable:
            self._unusable += len(heard) + without_level
            self._impossible_dbm |= levels
            return
        self._unusable, self._impossible_dbm = 0, set()
        if usable != {self._same_dbm}:
            self._same_dbm, self._same, self._senders = min(usable), 0, set()
        if len(usable) == 1:
            self._same += len(heard)
            if len(self._senders) < _SAME_SENDERS:
                self._senders.update(one.address for one in heard)

    @property
    def usable(self) -> bool:
        """False while frames give no readings. Levels that never change still say who is in range."""
        return self._unusable < self._least_frames

    def problem(self) -> str | None:
        """What is wrong, in words that follow the receiver's name; None if nothing is known to be."""
        if not self.usable and self._impossible_dbm:
            levels = " or ".join(f"{dbm:g}" for dbm in sorted(self._impossible_dbm, reverse=True)[:3])
            return f"gives only impossible signal levels, such as {levels} dBm"
        if not self.usable:
            return "gives frames without a signal level"
        if self._same >= _SAME_FRAMES and len(self._senders) >= _SAME_SENDERS:
            return f"gives every device the same signal level, {self._same_dbm:g} dBm"
        return None
