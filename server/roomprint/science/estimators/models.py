"""What a map scores fingerprints with: the default's log-linear pool of scorers, or a kNN baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, heard, listening
from roomprint.science.data.rowwise import at_largest
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.neighbour_search import NeighbourSearch
from roomprint.science.estimators.posterior import Posterior
from roomprint.science.estimators.scorers import Scorers
from roomprint.science.estimators.tiles import Scores, zero_unheard
from roomprint.science.parameters import (
    FAINT_ROWS_PERCENTILE,
    FAINTEST_INSIDE_DB,
    GAIN_SPREAD_DB,
    MISFIT_INSIDE_DB,
)
from roomprint.science.spatial.cells import Cells
from roomprint.science.spatial.neighbours import tie_breaks


class Known(NamedTuple):
    """What earlier fingerprints have shown of each device. Each array has a row for each."""

    gain_db: Scores  # the mean of a normal prior on how much louder than the survey it is
    gain_spread_db: Scores
    cell: Ints | None  # its likeliest, if that was found a moment ago


@dataclass(frozen=True, eq=False)
class Evidence:
    """What some fingerprints say, each about its own candidate cells. The others are ruled out."""

    cells: Ints  # (fingerprints, candidates)
    log_likelihood: Scores  # up to a constant for each fingerprint
    gain_db: Scores  # how much louder than the survey each seems
    novelty: Scores  # above 1, it is like nothing in the survey


@dataclass(frozen=True, eq=False)
class LogLinearModel:
    """The default estimator: a weighted sum of four log scores. docs/reference/model.md has the equations."""

    field: SignalField

    @property
    def cells(self) -> Cells:
        """The states that the evidence is about."""
        return self.field.cells

    @cached_property
    def scorers(self) -> Scorers:
        """The scoring tables, which are made on first use and not stored."""
        return Scorers(self.field)

    @cached_property
    def prior(self) -> Floats:
        """Each cell's probability before anything is heard, (cells,)."""
        return np.asarray(self.field.prior / self.field.prior.sum())

    @cached_property
    def log_prior(self) -> Scores:
        """Its logarithm."""
        return np.log(self.prior, dtype=np.float32)

    @cached_property
    def surveyed(self) -> Mask:
        """The monitors that heard anything in the survey. The others are no evidence."""
        return np.asarray(~np.isnan(self.field.level).all(axis=0))

    def evidence(self, rssi: Levels, known: Known | None = None) -> Evidence:
        """Score fingerprints in dBm, (fingerprints, monitors), each heard by a surveyed monitor."""
        nothing = np.zeros(len(rssi), np.float32)
        known_db, spread_db, last_cells = known or (nothing, nothing + GAIN_SPREAD_DB, None)
        level = self.scorers.levels_of(rssi - known_db[:, None])
        cells, log_likelihood, gain_db = self.scorers.score(level, spread_db, last_cells)
        best = at_largest(cells, log_likelihood)
        expected = self.field.level.take(best, axis=0).astype(np.float32)
        faint, misfit = self._faintness_db(rssi, expected), self._misfit_db(rssi, expected)
        novelty = np.maximum(faint / FAINTEST_INSIDE_DB, misfit / MISFIT_INSIDE_DB)
        return Evidence(cells, log_likelihood, known_db + gain_db, novelty)

    def _faintness_db(self, rssi: Levels, expected: Levels) -> Levels:
        """How far each fingerprint's loudest level falls short of its cell's, and of faint surveyed rows'.

        The first allows for monitors that are down, the second for a burst that the nearest one missed.
        """
        surveyed = np.fmax.reduce(expected * listening(rssi), axis=1, initial=0)
        loudest = np.fmax.reduce(rssi, axis=1) - self.field.sensitivity_dbm
        return np.asarray(np.minimum(surveyed, self._faint_rows_db) - loudest)

    @cached_property
    def _faint_rows_db(self) -> float:
        loudest = np.fmax.reduce(self.field.exemplars, axis=1, initial=0).astype(np.float32)
        return float(np.percentile(loudest, FAINT_ROWS_PERCENTILE))

    def _misfit_db(self, rssi: Levels, expected: Levels) -> Levels:
        """The standard deviation of each fingerprint's residuals from its cell's levels."""
        residual = self.scorers.levels_of(rssi) - expected
        known = heard(residual)
        residual, count = zero_unheard(residual, known), np.maximum(known.sum(axis=1, dtype=np.float32), 1)
        variance = (np.vecdot(residual, residual) - residual.sum(axis=1) ** 2 / count) / count
        return np.asarray(np.sqrt(np.maximum(variance, 0)))


@dataclass(frozen=True, eq=False)
class KnnModel:
    """A baseline: each of a fingerprint's nearest survey rows votes for its own cell."""

    cells: Cells
    classifier: NeighbourSearch  # fitted with cell numbers as its labels

    @property
    def prior(self) -> Floats:
        """The same probability for every cell."""
        return np.full(len(self.cells), 1 / len(self.cells))

    @cached_property
    def log_prior(self) -> Scores:
        """Its logarithm."""
        return np.log(self.prior, dtype=np.float32)

    @cached_property
    def surveyed(self) -> Mask:
        """The monitors that heard anything in the survey."""
        return np.asarray(heard(self.classifier.rssi_).any(axis=0))

    def evidence(self, rssi: Levels, known: Known | None = None) -> Evidence:
        """The neighbours' cells, all but equally likely. A baseline knows nothing of gain or novelty."""
        cells = self.classifier.labels_[self.classifier.nearest(rssi)]
        nothing = np.zeros(len(rssi), np.float32)
        return Evidence(cells, np.tile(tie_breaks(cells.shape[1]), (len(cells), 1)), nothing, nothing)


Model = LogLinearModel | KnnModel


def posterior_of(model: Model, evidence: Evidence) -> Posterior:
    """Bayes' rule, for fingerprints that are each taken alone."""
    return Posterior.of(evidence.cells, evidence.log_likelihood + model.log_prior.take(evidence.cells))
