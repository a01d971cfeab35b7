"""A tile: some neighbouring cells, with the tables that score fingerprints against them.

A tile keeps columns only for the monitors that hear it, so the tables of a large site grow with its
area and not with its square. Every score is a product of matrices, (fingerprints, cells).
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from roomprint.science.data.fingerprints import Ints, Levels, Mask, heard
from roomprint.science.estimators.field import SILENT_DB, STRAY_CHANCE, SignalField

Scores = NDArray[np.float32]

NOISE_DB: Final = 8.0  # wider than one monitor's 5 dB, because monitors err together
# A loud device, a keen receiver or a long window reaches more monitors. Its levels need not show that.
REACH_DB: Final = (-10.0, 0.0, 10.0)
POWER: Final = 1.9  # loud monitors say more about a place than faint ones
FAINTEST_DB: Final = -5.0
CLOSEST: Final = 0.02  # no exemplar counts as nearer than this, so that one chance match cannot decide
RANK_SCALE: Final = 6.0  # the sixth loudest monitor matters about a third as much as the loudest
# Many devices are within a few dB of the surveyor's, so the prior on the gain has a peak there.
ALIKE_DB: Final = 4.0
ALIKE_LOG_ODDS: Final = 0.5


def loudness(level: Levels) -> Levels:
    """0 where not heard or not listening."""
    return np.asarray((np.fmax(level - FAINTEST_DB, 0) / 20) ** POWER)


def rank_weight(rank: NDArray[np.floating]) -> Levels:
    return np.asarray(np.exp(-rank / RANK_SCALE), np.float32)


class Tile:
    def __init__(self, field: SignalField, cells: Ints) -> None:
        shares = field.exemplar_shares[cells]
        used = np.unique(shares.indices)
        level, exemplars = field.level[cells], field.exemplars[used]
        near = (level > SILENT_DB).any(axis=0) | heard(exemplars).any(axis=0) | np.isnan(level).any(axis=0)
        # Each monitor is one of three things here: never surveyed, out of range, or the tile's own.
        self.blind, self.far = np.isnan(level).all(axis=0), ~near
        self.monitors = np.flatnonzero(near & ~self.blind)
        level, exemplars = level[:, self.monitors].T, exemplars[:, self.monitors].T

        self._unknown = np.isnan(level)
        # One more row stands for all the monitors that are out of range.
        far = np.full((1, len(cells)), SILENT_DB, np.float32)
        self._count, self._sum, self._squares = _residual_tables(field, np.vstack([level, far]))
        self._detection_tables = np.array([_detection_table(field, level, reach) for reach in REACH_DB])
        self._blind_heard = _usually_heard(field)
        self._exemplars, self._exemplars_unknown = loudness(exemplars), np.isnan(exemplars)
        self._shares = shares[:, used].toarray().T
        audible = level > SILENT_DB / 2
        self._ranks = rank_weight(rankdata(np.where(audible, -level, np.inf), axis=0)) * audible

    def levels(
        self, level: Levels, far: Scores, blind: Scores, gain_precision: Scores
    ) -> tuple[Scores, Scores]:
        """The log-likelihood of the levels heard, with the device's gain integrated out; and that gain.

        `level` has the tile's own monitors. `far` has the count, sum and sum of squares of the levels at
        those out of range, and `blind` the count at those never surveyed here.
        """
        was_heard = heard(level)
        values = np.where(was_heard, level, 0)
        powers = np.hstack(
            [was_heard, far[:, :1], values, far[:, 1:2], values**2, far[:, 2:]], dtype=np.float32
        )
        precision, total, squares = (
            powers[:, : len(table)] @ table for table in (self._count, self._sum, self._squares)
        )
        precision += gain_precision[:, None]
        gain = total / precision
        squares += (blind * _USUAL_SQUARE)[:, None] + np.log(precision) - gain * total
        return ALIKE_LOG_ODDS * ALIKE_DB**2 / (ALIKE_DB**2 + gain**2) - 0.5 * squares, gain

    def detection(self, level: Levels, blind: Scores) -> Scores:
        """The log-likelihood of who heard and who did not, against that of all being out of range."""
        states = np.hstack([heard(level), np.isneginf(level)], dtype=np.float32)
        by_reach = states @ self._detection_tables
        top = by_reach.max(axis=0)
        by_reach -= top
        # Smaller exponents would give subnormal numbers, which are slow.
        rest = np.exp(by_reach.clip(-30, 0, out=by_reach), out=by_reach).sum(axis=0)
        return np.asarray(top + np.log(rest) + self._blind_heard * blind[:, None])

    def similarity(self, level: Levels, far_squares: Scores) -> Scores:
        """How like each cell's exemplars the levels are, as a logarithm."""
        weight = _dice(
            loudness(level), np.isnan(level), far_squares, self._exemplars, self._exemplars_unknown
        )
        return np.asarray(np.log(weight @ self._shares))

    def order(self, ranks: Levels, deaf: Mask, far_squares: Scores) -> Scores:
        """The same for the order of the monitors, which no transmit power changes."""
        return np.asarray(np.log(_dice(ranks, deaf, far_squares, self._ranks, self._unknown)))


# A monitor that was not surveyed in a cell scores there as one that agrees ordinarily well. Anything
# better would draw devices to where the map knows least, and anything worse would push them out.
_USUAL_SQUARE: Final = 0.5


def _usually_heard(field: SignalField) -> np.float32:
    return np.float32(np.log(0.8 * field.detection.ceiling / STRAY_CHANCE))


def _residual_tables(field: SignalField, level: Levels) -> tuple[Scores, Scores, Scores]:
    """They take (heard, level, level squared) per monitor to the residuals' count, sum and sum of squares."""
    mean, unknown = np.nan_to_num(field.detection.mean_heard(level)), np.isnan(level)
    one = (~unknown / NOISE_DB**2).astype(np.float32)
    squares = [one * mean**2 + unknown * _USUAL_SQUARE, -2 * one * mean, one]
    return one, np.vstack([-one * mean, one], dtype=np.float32), np.vstack(squares, dtype=np.float32)


def _detection_table(field: SignalField, level: Levels, reach: float) -> Scores:
    chance = field.detection.chance(level, reach)
    when_heard = np.where(np.isnan(chance), _usually_heard(field), np.log(chance / STRAY_CHANCE))
    when_silent = np.nan_to_num(np.log((1 - chance) / (1 - STRAY_CHANCE)))
    return np.vstack([when_heard, when_silent], dtype=np.float32)


def _dice(a: Levels, deaf: Mask, far_squares: Scores, b: Levels, unknown: Mask) -> Scores:
    """1 / the Dice distance squared, of rows of `a` from columns of `b`, over monitors listening in both."""
    norms = ((a**2).sum(axis=1) + far_squares + np.float32(1e-3))[:, None] + (b**2).sum(axis=0)
    if deaf.any():
        norms -= deaf.astype(np.float32) @ b**2
    if unknown.any():
        norms -= a**2 @ unknown.astype(np.float32)
    distance = a @ (-2 * b)
    distance /= norms
    distance += 1 + CLOSEST
    distance *= distance
    return np.asarray(np.reciprocal(distance, out=distance))
