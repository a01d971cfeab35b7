"""Choosing places for more monitors, one at a time, each where it tells the zones apart best.

Simulating every candidate would take minutes. Instead, two states whose levels are d dB apart count as alike
by the kernel exp(-(d / 2s)²), where s is the shadowing, which no drawing shows. A layout scores the share
of each state's likeness that is in its own zone.
"""

from collections.abc import Iterator
from typing import Final

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Levels, Mask, Names
from roomprint.science.planning.states import FAINTEST_DBM, States, audible
from roomprint.science.spatial.path_loss import SAME_SPOT_M, SHADOWING_DB

# Gaussian features of a level, whose dot products give the kernel to within 1%.
_CENTRES_DBM: Final = np.arange(FAINTEST_DBM - 2 * SHADOWING_DB, -30, 1.3 * SHADOWING_DB, dtype=np.float32)
_NEGLIGIBLE: Final = 1e-12  # a likeness; products of much smaller ones become subnormal, which is slow


def best_places(
    states: States, placed: tuple[Names, Floats], candidates: tuple[Names, Floats]
) -> Iterator[int]:
    """Indices of the candidates, the most useful first. Places are given as floors and (places, 2) metres."""
    levels, offered = states.levels(*placed), states.levels(*candidates)
    tested = states.power_db == 0
    squares = cdist(levels[tested], levels, "sqeuclidean") if levels.size else np.zeros((tested.sum(), 1))
    alike = (np.exp(-squares / (4 * SHADOWING_DB**2)) * states.prior).astype(np.float32)
    is_heard = np.asarray(audible(levels[tested]).any(axis=1))
    same_zone = sparse.csr_array(states.zone[tested, None] == states.zone)
    features = _features(offered)
    free = ~_beside(candidates, placed).any(axis=1)
    while free.any():
        alike = np.maximum(alike, _NEGLIGIBLE)
        own, everywhere = (
            _likeness(pairs, features, tested) for pairs in (sparse.csr_array(same_zone * alike), alike)
        )
        score = states.prior[tested] @ (own / everywhere * (is_heard[:, None] | audible(offered[tested])))
        best = int(np.where(free, score, -1).argmax())
        yield best
        alike *= np.exp(-((offered[tested, best, None] - offered[:, best]) ** 2) / (4 * SHADOWING_DB**2))
        is_heard |= audible(offered[tested, best])
        free &= ~_beside(candidates, candidates)[:, best]


def _features(levels: Levels) -> Levels:
    """(states, candidates, centres)."""
    distance = (levels[..., None] - _CENTRES_DBM) / SHADOWING_DB
    return np.asarray(np.maximum(np.exp(-0.5 * distance**2), _NEGLIGIBLE))


def _likeness(pairs: "Levels | sparse.csr_array[np.float32]", features: Levels, tested: Mask) -> Levels:
    """(tested states, candidates): each row of `pairs` summed, once a candidate's kernel has weighted it."""
    summed = (pairs @ features.reshape(len(features), -1)).reshape(-1, *features.shape[1:])
    return np.asarray((summed * features[tested]).sum(axis=2))


def _beside(places: tuple[Names, Floats], others: tuple[Names, Floats]) -> Mask:
    """(places, others): so close together that a second monitor would only repeat the first."""
    return np.asarray((places[0][:, None] == others[0]) & (cdist(places[1], others[1]) < SAME_SPOT_M))
