"""Each device's rhythm: how seldom its monitors catch it, and how long it pauses without leaving."""

from dataclasses import dataclass

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.parameters import (
    AWAY_AFTER_PAUSES,
    AWAY_AFTER_S,
    GAP_LEARNING_RATE,
    LONGEST_PAUSE_S,
    LONGEST_WINDOW_S,
    RHYTHM_KEPT_S,
    STALE_AFTER_S,
    WINDOW_GAPS,
    WINDOW_S,
)


@dataclass(frozen=True, eq=False)
class Rhythm:
    """What has been learned of each device's timing, in seconds."""

    missed_s: Floats  # for how long its loudest monitor usually misses it while others catch it
    window_s: Floats  # how far back its fingerprint must reach to hold a reading from each near monitor
    woke: Floats  # when its last long pause ended
    last_pause_s: Floats  # how long that was; 0 if it was an absence or an outage
    usual_pause_s: Floats  # 0 until two long pauses have come with only a burst between them
    confirmed: Floats  # when they last did

    @classmethod
    def none(cls, count: int) -> "Rhythm":
        """For devices that have not been heard."""
        return cls(np.zeros(count), np.full(count, WINDOW_S), np.full(count, -np.inf), *np.zeros((3, count)))

    def caught(self, slots: Ints, missed_s: Floats) -> None:
        """Learn from one catch per slot, by a monitor that had missed the device for so long."""
        usual_s = self.missed_s[slots]
        self.missed_s[slots] = usual_s = usual_s + GAP_LEARNING_RATE * (missed_s - usual_s)
        self.window_s[slots] = np.minimum(np.maximum(WINDOW_GAPS * usual_s, WINDOW_S), LONGEST_WINDOW_S)

    def resumed(self, slots: Ints, last: Floats, time: Floats, in_place: Mask) -> Ints:
        """Learn from long pauses, from `last` to `time`. Returns the slots whose usual pause has changed."""
        pause_s = np.where(in_place & (time - last <= LONGEST_PAUSE_S), time - last, 0)
        # The shorter of the two, so that neither a missed burst nor an errand is taken for the rhythm.
        repeated_s = np.minimum(pause_s, self._recent_pause_s(slots, last))
        usual_s = self._usual_pause_s(slots, time)
        confirms = repeated_s > usual_s / AWAY_AFTER_PAUSES
        before_s, self.usual_pause_s[slots] = self.usual_pause_s[slots], np.maximum(usual_s, repeated_s)
        self.confirmed[slots[confirms]] = time[confirms]
        self.woke[slots], self.last_pause_s[slots] = time, pause_s
        return np.asarray(slots[self.usual_pause_s[slots] != before_s])

    def away_after_s(self, slots: Ints, last: Floats, now: float) -> Floats:
        """The silence after which each device has more likely left than paused."""
        pause_s = np.maximum(self._usual_pause_s(slots, now), self._recent_pause_s(slots, last))
        return np.maximum(AWAY_AFTER_S, AWAY_AFTER_PAUSES * pause_s)

    def sent_a_burst(self, slots: Ints, last: Floats) -> Mask:
        """Which devices were heard only briefly between their last long pause and `last`."""
        return last < self.woke[slots] + STALE_AFTER_S

    def _recent_pause_s(self, slots: Ints, last: Floats) -> Floats:
        return np.where(self.sent_a_burst(slots, last), self.last_pause_s[slots], 0)

    def _usual_pause_s(self, slots: Ints, now: Floats | float) -> Floats:
        return np.where(now - self.confirmed[slots] < RHYTHM_KEPT_S, self.usual_pause_s[slots], 0)
