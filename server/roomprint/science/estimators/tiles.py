"""A tile: some neighbouring cells, with the tables that score fingerprints against them.

A tile keeps columns only for the monitors that hear it, so the tables of a large site grow with its
area and not with its square. Every score is a product of matrices, (fingerprints, cells).
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from roomprint.science.data.fingerprints import Ints, Levels, Mask, heard
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.measurement import detection_probability, level_variance
from roomprint.science.parameters import (
    DETECTION_CEILING,
    DICE_FLOOR,
    EDGE_DB,
    MEAN_SHARE,
    NOISE_DB,
    RANK_SCALE,
    REACH_DB,
    SILENCE_DB,
    STRAY_DETECTION,
    UNPLACED_CONTRAST,
    UNSURVEYED_DEVIANCE,
)

Scores = NDArray[np.float32]

LEAST_EXPONENT: Final = -30  # lower ones would give subnormal numbers, which are slow


def loudness(level: Levels) -> Levels:
    """The level in dB above silence; 0 where it is lower, not heard or not listening."""
    return np.asarray(np.fmax(level - SILENCE_DB, 0))


def rank_weight(rank: NDArray[np.floating]) -> Levels:
    """How much a monitor counts for the order, by its rank. The loudest has rank 1."""
    return np.asarray(np.exp(-rank / RANK_SCALE), np.float32)


class Tile:
    """Each monitor is one of three things to a tile: never surveyed here, out of range, or its own.

    The methods take the levels at its own monitors, (fingerprints, own), and sums over the others.
    """

    def __init__(self, field: SignalField, cells: Ints) -> None:
        shares = field.exemplar_shares[cells]
        used = np.unique(shares.indices)
        (level, audibility), exemplars = field.at(cells), field.exemplars[used].astype(np.float32)
        self.unsurveyed = np.isnan(level).all(axis=0)
        self.far = (audibility == 0).all(axis=0) & ~heard(exemplars).any(axis=0)
        self.monitors = np.flatnonzero(~self.far & ~self.unsurveyed)
        level, audibility, exemplars = (each[:, self.monitors].T for each in (level, audibility, exemplars))

        self._unknown = np.isnan(level)
        shrunk = np.where(field.cells.placed[cells], level, _with_less_contrast(level, audibility))
        self._count, self._sum, self._squares = _residual_tables(shrunk, audibility)
        reaches = (-REACH_DB, 0, REACH_DB)
        self._detection_tables = np.array([_detection_table(level, audibility, reach) for reach in reaches])
        strength = np.nan_to_num(audibility * loudness(level))
        # Each cell's mean fingerprint is one more exemplar, and a virtual cell's only one of its own.
        self._exemplars = np.hstack([loudness(exemplars), strength])
        self._exemplars_unknown = np.hstack([np.isnan(exemplars), self._unknown])
        own = MEAN_SHARE * np.eye(len(cells))
        self._shares = np.vstack([(1 - MEAN_SHARE) * shares[:, used].toarray().T, own], dtype=np.float32)
        self._ranks = rank_weight(rankdata(-strength, axis=0)) * (strength > 0)

    def levels(
        self, level: Levels, far: Scores, unsurveyed: Scores, gain_precision: Scores
    ) -> tuple[Scores, Scores]:
        """The log-likelihood of the levels heard, with the device's gain integrated out; and that gain.

        `far` has the count, sum and sum of squares of the levels at the monitors out of range,
        (fingerprints, 3), and `unsurveyed` the count at those never surveyed here.
        """
        was_heard = heard(level)
        values = np.where(was_heard, level, 0)
        powers = np.hstack(
            [was_heard, far[:, :1], values, far[:, 1:2], values**2, far[:, 2:]], dtype=np.float32
        )
        precision, total, deviance = (
            powers[:, : len(table)] @ table for table in (self._count, self._sum, self._squares)
        )
        precision += gain_precision[:, None]
        gain = total / precision
        deviance += (unsurveyed * UNSURVEYED_DEVIANCE)[:, None] + np.log(precision) - gain * total
        return -0.5 * deviance, gain

    def detection(self, level: Levels, unsurveyed: Scores) -> Scores:
        """The log-likelihood of who heard and who did not, against that of all being out of range."""
        states = np.hstack([heard(level), np.isneginf(level)], dtype=np.float32)
        by_reach = states @ self._detection_tables
        top = by_reach.max(axis=0)
        by_reach -= top
        rest = np.exp(by_reach.clip(LEAST_EXPONENT, 0, out=by_reach), out=by_reach).sum(axis=0)
        return np.asarray(top + np.log(rest) + _heard_unsurveyed() * unsurveyed[:, None])

    def similarity(self, level: Levels, far_squares: Scores) -> Scores:
        """Minus the mean log Dice distance from each cell's exemplars."""
        unknown = np.isnan(level), self._exemplars_unknown
        return np.asarray(-_log_dice(loudness(level), far_squares, self._exemplars, *unknown) @ self._shares)

    def order(self, ranks: Levels, not_listening: Mask, far_squares: Scores) -> Scores:
        """Minus the log Dice distance between the monitors' rank weights, which no transmit power changes."""
        return -_log_dice(ranks, far_squares, self._ranks, not_listening, self._unknown)


def _heard_unsurveyed() -> float:
    """A monitor that hears where it was not surveyed scores as one that is well in range."""
    return float(np.log(DETECTION_CEILING / STRAY_DETECTION))


def _with_less_contrast(level: Levels, audibility: Levels) -> Levels:
    """Levels, (monitors, cells), shrunk towards each cell's mean: one visit overstates their differences."""
    mean = np.nansum(audibility * level, axis=0) / np.maximum(np.nansum(audibility, axis=0), 1e-6)
    return np.asarray(level - (1 - UNPLACED_CONTRAST) * audibility * (level - mean), np.float32)


def _residual_tables(level: Levels, audibility: Levels) -> tuple[Scores, Scores, Scores]:
    """Tables that take (heard, level, level squared) per monitor to three sums over the monitors.

    The sums are of the precision, the weighted residual and the deviance. A last row of each block
    stands for all the monitors that are out of range.
    """
    level = np.pad(level, ((0, 1), (0, 0)), constant_values=EDGE_DB)
    variance = level_variance(np.pad(audibility, ((0, 1), (0, 0))))
    mean, precision = np.nan_to_num(level), np.nan_to_num(np.reciprocal(variance))
    constant = np.nan_to_num(level**2 / variance + np.log(variance / NOISE_DB**2), nan=UNSURVEYED_DEVIANCE)
    weighted = precision * mean
    return precision, np.vstack([-weighted, precision]), np.vstack([constant, -2 * weighted, precision])


def _detection_table(level: Levels, audibility: Levels, reach_db: float) -> Scores:
    probability = detection_probability(level, audibility, reach_db)
    when_heard = np.nan_to_num(np.log(probability / STRAY_DETECTION), nan=_heard_unsurveyed())
    when_silent = np.nan_to_num(np.log((1 - probability) / (1 - STRAY_DETECTION)))
    return np.vstack([when_heard, when_silent], dtype=np.float32)


def _log_dice(a: Levels, far_squares: Scores, b: Levels, a_unknown: Mask, b_unknown: Mask) -> Scores:
    """The log Dice distance of the rows of `a` from the columns of `b`, over monitors listening in both."""
    norms = ((a**2).sum(axis=1) + far_squares)[:, None] + (b**2).sum(axis=0)
    if a_unknown.any():
        norms -= a_unknown.astype(np.float32) @ b**2
    if b_unknown.any():
        norms -= a**2 @ b_unknown.astype(np.float32)
    distance = a @ (-2 * b)
    distance /= np.maximum(norms, np.float32(1e-3), out=norms)  # 0 where the two share no monitor
    # Rounding in the subtractions above can take a distance just below 0.
    np.maximum(distance, -1, out=distance)
    distance += 1 + DICE_FLOOR
    return np.asarray(np.log(distance, out=distance))
