"""A tile: some neighbouring cells, with the tables that score fingerprints against them.

A tile keeps columns only for the monitors that hear it, so the tables of a large site grow with its
area and not with its square. Every score is a product of matrices, (fingerprints, cells).
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Ints, Levels, Mask, heard
from roomprint.science.data.rowwise import LEAST_EXPONENT
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.measurement import detection_probability, level_variance
from roomprint.science.parameters import (
    DETECTION_CEILING,
    DETECTION_WEIGHT,
    DICE_FLOOR,
    EDGE_DB,
    LEVELS_WEIGHT,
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

_BELOW_ANY_DB: Final = np.float32(-1000)
_LEAST_NORM: Final = np.float32(1e-3)  # vectors that share no monitor are a distance of 1 apart


def loudness(level: Levels) -> Levels:
    """The level in dB above silence; 0 where it is lower, not heard or not listening."""
    return np.asarray(np.fmax(level - SILENCE_DB, 0))


def zero_unheard(level: Levels, was_heard: Mask) -> Levels:
    """The levels that were heard, and 0 for the others. `where` takes eight times as long."""
    return np.asarray(np.fmax(level, _BELOW_ANY_DB) * was_heard)


def column_ranks(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """Each value's rank in its column, from 1; ties share theirs. scipy.stats would cost a server 40 MB."""
    ranks = np.empty(values.shape)
    for column, (own, ordered) in enumerate(zip(values.T, np.sort(values.T), strict=True)):
        ranks[:, column] = ordered.searchsorted(own) + ordered.searchsorted(own, "right") + 1
    return ranks / 2


def rank_weight(rank: NDArray[np.floating]) -> Levels:
    """How much a monitor counts for the order, by its rank. The loudest has rank 1."""
    return np.asarray(np.exp(-rank / RANK_SCALE), np.float32)


class Tile:
    """Each monitor is one of three things to a tile: never surveyed here, out of range, or its own.

    The methods take the levels at its own monitors, (fingerprints, own), and sums over all that were
    surveyed here. What those sums hold beyond its own monitors' share was heard from out of range.
    """

    def __init__(self, field: SignalField, cells: Ints) -> None:
        shares = field.exemplar_shares[cells]
        used = np.unique(shares.indices)
        (level, audibility), exemplars = field.at(cells), field.exemplars[used].astype(np.float32)
        self.unsurveyed = np.isnan(level).all(axis=0)
        far = (audibility == 0).all(axis=0) & ~heard(exemplars).any(axis=0)
        self.monitors = np.flatnonzero(~far & ~self.unsurveyed)
        level, audibility, exemplars = (each[:, self.monitors].T for each in (level, audibility, exemplars))

        unknown = np.isnan(level)
        shrunk = np.where(field.cells.placed[cells], level, _with_less_contrast(level, audibility))
        self._count, self._sum, self._squares = _residual_tables(shrunk, audibility)
        reaches = np.array([-REACH_DB, 0, REACH_DB], np.float32)[:, None, None]
        self._detection, self._silence = _detection_tables(level, audibility, reaches)
        strength = np.nan_to_num(audibility * loudness(level))
        # Each cell's mean fingerprint is one more exemplar, and a virtual cell's only one of its own.
        self._exemplars = _DiceTable(
            np.hstack([loudness(exemplars), strength]), np.hstack([np.isnan(exemplars), unknown])
        )
        own = MEAN_SHARE * np.eye(len(cells))
        self._shares = -np.vstack([(1 - MEAN_SHARE) * shares[:, used].toarray().T, own], dtype=np.float32)
        self._ranks = _DiceTable(rank_weight(column_ranks(-strength)) * (strength > 0), unknown)

    def likelihood(
        self, level: Levels, not_listening: Scores | None, sums: Scores, gain_precision: Scores
    ) -> tuple[Scores, Scores]:
        """The weighted sum of the levels and detection scores, and the device's gain in each cell.

        `sums`, (fingerprints, 5), has 1, the count of all levels heard, and the count, sum and sum of squares
        of those at the monitors surveyed here. `not_listening` is None where all were listening.
        """
        was_heard = heard(level)
        values = zero_unheard(level, was_heard)
        powers = np.concatenate([sums, was_heard, values, values * values], axis=1, dtype=np.float32)
        precision = powers[:, : len(self._count)] @ self._count
        precision += gain_precision[:, None]
        total, deviance = powers[:, : len(self._sum)] @ self._sum, powers.dot(self._squares)
        gain = total / precision
        deviance += np.log(precision, out=precision)
        deviance -= np.multiply(gain, total, out=total)
        deviance *= -0.5 * LEVELS_WEIGHT

        by_reach = powers[:, : self._detection.shape[1]] @ self._detection
        if not_listening is not None:
            by_reach -= not_listening @ self._silence
        detection = by_reach.max(axis=0)
        by_reach -= detection
        weak, usual, loud = np.exp(by_reach.clip(LEAST_EXPONENT, 0, out=by_reach), out=by_reach)
        detection += np.log(weak + usual + loud)
        detection *= DETECTION_WEIGHT
        return np.add(deviance, detection, out=deviance), gain

    def similarity(self, level: Levels, not_listening: Scores | None, squares: Scores) -> Scores:
        """Minus the mean log Dice distance from each cell's exemplars. `squares` is of the loudness."""
        return np.asarray(
            self._exemplars.log_distance(loudness(level), not_listening, squares).dot(self._shares)
        )

    def disorder(self, ranks: Levels, not_listening: Scores | None, squares: Scores) -> Scores:
        """The log Dice distance between the monitors' rank weights, which no transmit power changes."""
        return self._ranks.log_distance(ranks, not_listening, squares)


class _DiceTable:
    """Vectors as columns, (monitors, vectors), made ready for the Dice distance to them."""

    def __init__(self, vectors: Levels, unknown: Mask) -> None:
        self._products, self._squares = -2 * vectors, vectors**2
        self._norms = self._squares.sum(axis=0) + _LEAST_NORM
        self._unknown = unknown.astype(np.float32) if unknown.any() else None

    def log_distance(self, rows: Levels, not_listening: Scores | None, squares: Scores) -> Scores:
        """(rows, vectors), over the monitors listening in both. `squares` is each row's squared norm."""
        distance, norms = rows.dot(self._products), squares[:, None] + self._norms
        if not_listening is not None:
            norms -= not_listening @ self._squares
        if self._unknown is not None:
            norms -= rows**2 @ self._unknown
        if not_listening is not None or self._unknown is not None:
            # Rounding in those subtractions could take a norm or a distance below 0.
            np.maximum(norms, _LEAST_NORM - distance, out=norms)
        distance /= norms
        distance += 1 + DICE_FLOOR
        return np.asarray(np.log(distance, out=distance))


def _heard_unsurveyed() -> float:
    """A monitor that hears where it was not surveyed scores as one that is well in range."""
    return float(np.log(DETECTION_CEILING / STRAY_DETECTION))


def _with_less_contrast(level: Levels, audibility: Levels) -> Levels:
    """Levels, (monitors, cells), shrunk towards each cell's mean: one visit overstates their differences."""
    mean = np.nansum(audibility * level, axis=0) / np.maximum(np.nansum(audibility, axis=0), 1e-6)
    return np.asarray(level - (1 - UNPLACED_CONTRAST) * audibility * (level - mean), np.float32)


def _residual_tables(level: Levels, audibility: Levels) -> tuple[Scores, Scores, Scores]:
    """Tables that take a fingerprint's powers to the sums of its precision, weighted residual and deviance.

    The powers are the five sums, and then blocks for heard, level and level squared, each with a row for each
    own monitor. The sums score all monitors as out of range, so the blocks hold the difference from that.
    """
    level = np.pad(level, ((0, 1), (0, 0)), constant_values=EDGE_DB)
    variance = level_variance(np.pad(audibility, ((0, 1), (0, 0))))
    precision = np.nan_to_num(np.reciprocal(variance))
    weighted = precision * np.nan_to_num(level)
    constant = np.nan_to_num(level**2 / variance + np.log(variance / NOISE_DB**2), nan=UNSURVEYED_DEVIANCE)
    zero, unsurveyed = np.zeros_like(level[-1]), np.full_like(level[-1], UNSURVEYED_DEVIANCE)

    def table(of_all: Scores, *blocks: Scores) -> Scores:
        far = [block[-1] for block in blocks] + [zero] * (3 - len(blocks))
        return np.vstack(
            [zero, of_all, far[0] - of_all, *far[1:], *(each[:-1] - each[-1] for each in blocks)]
        )

    return (
        table(zero, precision),
        table(zero, -weighted, precision),
        table(unsurveyed, constant, -2 * weighted, precision),
    )


def _detection_tables(level: Levels, audibility: Levels, reaches_db: Levels) -> tuple[Scores, Scores]:
    """By reach, the log-likelihood of who heard and who did not, against that of all being out of range.

    The first table takes the powers as far as heard, and counts every other monitor as silent. The second,
    (reaches, monitors, cells), has what each silence added.
    """
    probability = detection_probability(level, audibility, reaches_db)
    when_heard = np.nan_to_num(np.log(probability / STRAY_DETECTION), nan=_heard_unsurveyed())
    when_silent = np.nan_to_num(np.log((1 - probability) / (1 - STRAY_DETECTION)))
    all_silent = when_silent.sum(axis=1, keepdims=True)
    unsurveyed, zero = np.full_like(all_silent, _heard_unsurveyed()), np.zeros_like(all_silent)
    rows = all_silent, unsurveyed, -unsurveyed, zero, zero, when_heard - when_silent
    return np.concatenate(rows, axis=1), when_silent
