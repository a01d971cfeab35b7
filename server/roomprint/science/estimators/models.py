"""What a map scores fingerprints with: the default's blend of scorers, or a kNN baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, heard, listening
from roomprint.science.estimators.field import SILENT_DB, SignalField
from roomprint.science.estimators.neighbours import NeighbourClassifier
from roomprint.science.estimators.scorers import DEFAULT_WEIGHTS, LogScores, Scorers
from roomprint.science.estimators.tiles import Scores
from roomprint.science.parameters import GAIN_SPREAD_DB
from roomprint.science.spatial.cells import Cells

# Devices differ by up to 16 dB. One that is fainter still than anywhere surveyed is beyond the walls.
FAINTEST_INSIDE_DB: Final = 20.0
MISFIT_INSIDE_DB: Final = 14.0  # well above what monitors with gains 8 dB off give


class GainPrior(NamedTuple):
    """What is known beforehand of how much louder than the survey each device is."""

    mean_db: Scores
    spread_db: Scores


@dataclass(frozen=True, eq=False)
class Evidence:
    """What some fingerprints say, each about its own candidate cells. The others are ruled out."""

    cells: Ints  # (fingerprints, candidates)
    log_likelihood: Scores
    gain_db: Scores  # how much louder than the survey each seems
    novelty: Scores  # above 1, it is like nothing in the survey


@dataclass(frozen=True, eq=False)
class LogLinearModel:
    field: SignalField
    weights: tuple[float, ...] = DEFAULT_WEIGHTS
    rare_misfit_db: float = 9.0  # one held-out fingerprint in a hundred fits worse

    @property
    def cells(self) -> Cells:
        return self.field.cells

    @cached_property
    def scorers(self) -> Scorers:
        return Scorers(self.field)

    @cached_property
    def prior(self) -> Floats:
        return np.asarray(self.field.prior / self.field.prior.sum())

    @cached_property
    def surveyed(self) -> Mask:
        """The monitors that heard anything in the survey. The others are no evidence."""
        return np.asarray(
            (self.field.level > SILENT_DB).any(axis=0) | heard(self.field.exemplars).any(axis=0)
        )

    def evidence(self, rssi: Levels, gain: GainPrior | None = None) -> Evidence:
        known_db, spread_db = gain or (np.zeros(len(rssi), np.float32), GAIN_SPREAD_DB)
        # Trusting the levels more must not narrow the prior on the gain.
        spread_db = spread_db * (self.weights[0] / DEFAULT_WEIGHTS[0]) ** 0.5
        log_scores = self.scorers.score(rssi - known_db[:, None], spread_db)
        combined = self.combined(log_scores)
        best = log_scores.cells[np.arange(len(rssi)), combined.argmax(axis=1)]
        misfit = self.misfit_db(rssi, best)
        # Faint and ill-fitting at once is stranger than either: a weak device inside still fits its cell.
        faint = self.faintness_db(rssi, best) * np.maximum(0.6 + misfit / self.rare_misfit_db, 1)
        novelty = np.maximum(
            faint / FAINTEST_INSIDE_DB, misfit / max(MISFIT_INSIDE_DB, 1.3 * self.rare_misfit_db)
        )
        return Evidence(log_scores.cells, combined, known_db + log_scores.gain_db, novelty.astype(np.float32))

    def combined(self, log_scores: LogScores) -> Scores:
        return np.tensordot(np.array(self.weights, np.float32), log_scores.scores, 1)

    def faintness_db(self, rssi: Levels, cell: Ints) -> Levels:
        """How far each fingerprint's loudest level falls short of its cell's, and of the faintest cells'.

        The first allows for monitors that are down, the second for a burst that the nearest one missed.
        """
        expected = np.fmax.reduce(
            np.where(listening(rssi), self.field.level[cell], np.nan), axis=1, initial=0
        )
        loudest = np.fmax.reduce(rssi, axis=1) - self.field.detection.sensitivity_dbm
        return np.asarray(np.minimum(expected, self._faintest_cells_db) - loudest)

    @cached_property
    def _faintest_cells_db(self) -> float:
        loudest = np.fmax.reduce(self.field.level, axis=1, initial=SILENT_DB)
        return float(np.percentile(loudest, 10))

    def misfit_db(self, rssi: Levels, cell: Ints) -> Floats:
        """The scatter of each fingerprint about its cell's levels, once its gain is taken off."""
        row, monitor = np.nonzero(heard(rssi))
        expected = self.field.detection.mean_heard(self.field.level[cell[row], monitor])
        residual = self.scorers.levels_of(rssi)[row, monitor] - expected
        row, residual = row[~np.isnan(residual)], residual[~np.isnan(residual)]
        count = np.maximum(np.bincount(row, minlength=len(rssi)), 1)
        gain = np.bincount(row, residual, len(rssi)) / count
        return np.sqrt(np.bincount(row, (residual - gain[row]) ** 2, len(rssi)) / count)


@dataclass(frozen=True, eq=False)
class KnnModel:
    """A baseline: each of a fingerprint's nearest survey rows votes for its own cell."""

    cells: Cells
    classifier: NeighbourClassifier  # fitted with cell numbers as its labels

    @property
    def prior(self) -> Floats:
        return np.full(len(self.cells), 1 / len(self.cells))

    @cached_property
    def surveyed(self) -> Mask:
        return np.asarray(heard(self.classifier.rssi_).any(axis=0))

    def evidence(self, rssi: Levels, gain: GainPrior | None = None) -> Evidence:
        cells = self.classifier.labels_[self.classifier.neighbours(rssi)]
        nearer_first = np.broadcast_to(1e-3 * 0.5 ** np.arange(cells.shape[1]), cells.shape)
        nothing = np.zeros(len(rssi), np.float32)
        return Evidence(cells, nearer_first.astype(np.float32), nothing, nothing)


Model = LogLinearModel | KnnModel
