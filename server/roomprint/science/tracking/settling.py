"""Hysteresis: a device's zone changes only once another has been clearly likelier for a while."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.estimators.posterior import EncodedEstimates

# Each second a rival zone gains the square root of its lead in probability, less the margin, until it has
# enough. So no single second suffices, a clear lead needs two, and a slight but lasting one a few more.
MARGIN: Final = 0.1
ENOUGH: Final = 1.0
# A device that sends seldom cannot be asked again soon, so one fingerprint may count for this many seconds.
LONGEST_S: Final = 3.0


def settled(held: Ints, doubt: Floats, guesses: EncodedEstimates, pause_s: Floats) -> tuple[Ints, Floats]:
    """Each device's zone and the doubt gathered against it, after one more guess."""
    best = guesses.zones[:, 0]
    lead = guesses.chances[:, 0] - (guesses.chances * (guesses.zones == held[:, None])).sum(axis=1)
    lead = np.where(best == held, guesses.chances[:, 1] - guesses.chances[:, 0], lead)
    doubt = np.maximum(
        doubt + (np.sign(lead) * np.sqrt(np.abs(lead)) - MARGIN) * np.minimum(pause_s, LONGEST_S), 0
    )
    change = (doubt >= ENOUGH) & (best != held)
    return np.where(change, best, held), np.where(change, 0, doubt)


def held_first(guesses: EncodedEstimates, held: Ints) -> None:
    """Puts the held zone at the head of each ranking, with its own chance, ahead of its rivals."""
    rows = np.flatnonzero(guesses.zones[:, 0] != held)
    zones, chances = guesses.zones[rows], guesses.chances[rows]
    is_held = zones == held[rows, None]
    rivals = np.argsort(is_held, axis=1, kind="stable")[:, :-1]
    guesses.zones[rows] = np.column_stack([held[rows], np.take_along_axis(zones, rivals, 1)])
    own = (chances * is_held).sum(axis=1)
    guesses.chances[rows] = np.column_stack([own, np.take_along_axis(chances, rivals, 1)])
