"""Hysteresis: the zone that is shown changes only once another is clearly the likeliest."""

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.estimators.posterior import EncodedEstimates
from roomprint.science.parameters import LEAVE_AFTER_S, LEAVE_BELOW


def is_in_doubt(shown: Ints, guesses: EncodedEstimates) -> Mask:
    """Which devices may be leaving their zone. The others stay, and lose any progress towards leaving."""
    return np.asarray((guesses.zones[:, 0] != shown) | (guesses.chances[:, 0] < LEAVE_BELOW))


def shown_zones(
    shown: Ints,
    progress: Floats,
    guesses: EncodedEstimates,
    pause_s: Floats,
    enter_above: float,
    confirm_s: float,
) -> tuple[Ints, Floats]:
    """Each device's zone after one more guess, and its progress towards leaving that zone, from 0 to 1.

    A rival must be above `enter_above` for `confirm_s`. Where rivals share the probability, the best of
    them is taken once the zone has been below `LEAVE_BELOW` for `LEAVE_AFTER_S`.
    """
    best = guesses.zones[:, 0]
    own = (guesses.chances * (guesses.zones == shown[:, None])).sum(axis=1)
    clear = (best != shown) & (guesses.chances[:, 0] > enter_above)
    # Ticks are a second apart on average, and an early one must count as much as a late one.
    step = np.maximum(pause_s, 1) / np.where(clear, confirm_s, LEAVE_AFTER_S)
    progress = np.where(clear | (own < LEAVE_BELOW), progress + step, 0)
    change = progress >= 1
    return np.where(change, best, shown), np.where(change, 0, progress)


def put_first(guesses: EncodedEstimates, shown: Ints) -> None:
    """Put the zone that is shown at the head of each ranking, with its own chance."""
    rows = (guesses.zones[:, 0] != shown).nonzero()[0]
    if not len(rows):
        return
    zones, chances = guesses.zones[rows], guesses.chances[rows]
    is_shown = zones == shown[rows, None]
    rivals = np.argsort(is_shown, axis=1, kind="stable")[:, :-1]
    guesses.zones[rows] = np.column_stack([shown[rows], np.take_along_axis(zones, rivals, 1)])
    own = (chances * is_shown).sum(axis=1)
    guesses.chances[rows] = np.column_stack([own, np.take_along_axis(chances, rivals, 1)])
