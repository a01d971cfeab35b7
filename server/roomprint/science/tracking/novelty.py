"""Whether a device is inside the surveyed area, fading out of it, or outside.

The estimator gives each fingerprint a novelty, which is above 1 if it is like nothing in the survey.
"""

from dataclasses import dataclass

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.parameters import (
    FADED_NOVELTY,
    FADING_NOVELTY,
    HIGHEST_NOVELTY,
    NOVELTY_MEMORY_S,
    NOVELTY_STEP_S,
    ORDINARY_NOVELTY,
    PLAIN_NOVELTY,
)


@dataclass(frozen=True, eq=False)
class Novelty:
    """Each device's novelty at two time scales, and what follows from them."""

    recent: Floats
    usual: Floats  # a weak device's is always high
    last: Floats
    fading: Mask  # its last fingerprint was much more novel than usual
    outside: Mask

    @classmethod
    def none(cls, count: int) -> "Novelty":
        """For devices that have not been heard."""
        (recent, usual, last), (fading, outside) = np.zeros((3, count)), np.zeros((2, count), bool)
        return cls(recent, usual, last, fading, outside)

    def update(self, slots: Ints, novelty: Floats, pause_s: Floats) -> None:
        """Take in one fingerprint per slot. It decides alone only where `pause_s` is infinite."""
        novelty, first = np.minimum(novelty, HIGHEST_NOVELTY), np.isinf(pause_s)
        step_s, recent, usual = np.minimum(pause_s, NOVELTY_STEP_S), self.recent[slots], self.usual[slots]
        for mean, memory_s in zip((recent, usual), NOVELTY_MEMORY_S, strict=True):
            mean += np.maximum(step_s / memory_s, first) * (novelty - mean)
        outside = recent > 1
        if len(out := self.outside[slots].nonzero()[0]):
            # Coming back takes more than going out did, so that a neighbour's device does not flicker.
            recent[out[novelty[out] < PLAIN_NOVELTY]] = 0
            outside[out] = recent[out] > np.where(first[out], 1, ORDINARY_NOVELTY)
        self.recent[slots], self.usual[slots], self.last[slots] = recent, usual, novelty
        self.fading[slots] = novelty > np.maximum(usual + FADING_NOVELTY, ORDINARY_NOVELTY)
        self.outside[slots] = outside

    def fell_silent(self, slots: Ints, steady: Mask) -> None:
        """Those that faded until they were no longer heard have gone outside.

        One faint burst shows that only of a device that was `steady`, since a near monitor may miss it.
        """
        faint = self.fading[slots] & (self.last[slots] > FADED_NOVELTY)
        faded = slots[faint & (steady | (self.recent[slots] > ORDINARY_NOVELTY))]
        self.outside[faded], self.recent[faded] = True, 1

    def in_place(self, slots: Ints) -> Mask:
        """Which were inside and as loud as usual when last heard, so that their silence may be a pause."""
        return ~(self.fading[slots] | self.outside[slots])
