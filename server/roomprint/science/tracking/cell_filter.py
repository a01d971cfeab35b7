"""The forward filter over a map's cells, which gives each device's position and floor."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from roomprint.science.data.fingerprints import Floats, Ints, Levels, heard
from roomprint.science.estimators.models import Evidence, Known, LogLinearModel
from roomprint.science.estimators.posterior import Posterior
from roomprint.science.estimators.scorers import shrunk_gain
from roomprint.science.estimators.tiles import Scores
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import (
    ANYWHERE_AFTER_S,
    CELL_GAIN_MEMORY,
    GAIN_SPREAD_DB,
    JUMP,
    KNOWN_GAIN_SPREAD_DB,
    PAST_POWER,
    POSTERIOR_CELLS,
    STEP_M,
    TRACKED_RADIUS,
    WINDOW_S,
)
from roomprint.science.tracking.motion import steps
from roomprint.science.tracking.step_table import StepTable

# In a device's mean gain, the share of a fingerprint that comes after so many others.
_NEWEST_SHARE: Final[Scores] = np.reciprocal(np.arange(1, CELL_GAIN_MEMORY + 2, dtype=np.float32))


@dataclass(frozen=True, eq=False)
class CellFilterState:
    """What the filter carries for each device from one fingerprint to the next."""

    cells: NDArray[np.int32]  # (devices, POSTERIOR_CELLS)
    chances: Scores
    likeliest: Ints  # the cell; -1 before the first update
    gain_db: Scores  # how much louder than the survey the estimator finds the device
    fingerprints: Ints

    @classmethod
    def none(cls, count: int) -> "CellFilterState":
        """For devices that have not been heard."""
        shape = (count, POSTERIOR_CELLS)
        cells, chances = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        return cls(cells, chances, np.full(count, -1), np.zeros(count, np.float32), np.zeros(count, np.int64))


class CellFilter:
    """Tracks devices over one map's cells."""

    def __init__(self, radio_map: RadioMap) -> None:
        self._model = radio_map.model
        per_prior = sparse.diags_array(1 / self._model.prior, dtype=np.float32)
        scorers = self._model.scorers if isinstance(self._model, LogLinearModel) else None
        tiles = scorers.cells if scorers else None
        self._tile_of = scorers.tile_of if scorers else np.zeros(len(self._model.cells), np.int64)
        self.tiled = bool(self._tile_of.any())  # only some cells are scored, so it matters where a device was
        self._steps = StepTable(steps(self._model.cells, radio_map.layout) @ per_prior, tiles)

    def by_tile(self, state: CellFilterState, slots: Ints) -> Ints:
        """These slots, in the order of the tile that each was last placed in."""
        return slots[self._tile_of[state.likeliest[slots]].argsort(kind="stable")]

    def evidence(self, state: CellFilterState, slots: Ints, rssi: Levels, *, followed: bool) -> Evidence:
        """Score one fingerprint per slot, given each device's gain and, if `followed`, its last cell."""
        gain, seen = state.gain_db[slots], state.fingerprints[slots]
        share = _NEWEST_SHARE.take(seen, mode="clip")
        spread = KNOWN_GAIN_SPREAD_DB + (GAIN_SPREAD_DB - KNOWN_GAIN_SPREAD_DB) * share
        known = Known(shrunk_gain(gain) * (1 - share), spread, state.likeliest[slots] if followed else None)
        evidence = self._model.evidence(rssi, known)
        state.gain_db[slots], state.fingerprints[slots] = gain + share * (evidence.gain_db - gain), seen + 1
        return evidence

    def update(
        self, state: CellFilterState, slots: Ints, cells: Ints, log_alone: Scores, pause_s: Floats
    ) -> Posterior:
        """Take in the log posterior that each slot's fingerprint would have alone, over its candidates.

        `pause_s` is the time since each slot's last update, and infinite to start afresh.
        """
        pause = np.minimum(pause_s, 10 * ANYWHERE_AFTER_S).astype(np.float32)[:, None]
        jump = np.maximum(-np.expm1(-((pause / ANYWHERE_AFTER_S) ** 2)), JUMP)
        # The posterior is prior * (prediction / prior) ** PAST_POWER * likelihood, worked out in place.
        log_chances = self._steps.moved(
            state.cells.take(slots, axis=0), state.chances.take(slots, axis=0), cells
        )
        log_chances *= 1 - jump
        log_chances += jump
        np.log(log_chances, out=log_chances)
        log_chances *= PAST_POWER
        log_chances += log_alone
        posterior = Posterior.of(cells, log_chances)
        width = posterior.cells.shape[1]
        state.cells[slots, :width], state.chances[slots, :width] = posterior.cells, posterior.chances
        state.likeliest[slots] = posterior.likeliest()
        return posterior


def tracked_radius_m(
    radius_m: Floats, rssi: Levels, novelty: Floats, usual_novelty: float, pause_s: Floats
) -> Floats:
    """The radius of a track, from its posterior's, its fingerprint and that fingerprint's novelty.

    The posterior's radius holds for rows as noisy as the survey's. A walker's window averages some fading
    out, and another day or device adds to it, so the residuals scale it, as they do in least squares.
    """
    if usual_novelty:
        # The gain takes up one of the residuals, and the survey's noise stands in for it.
        count = np.maximum(heard(rssi).sum(axis=1), 1)
        radius_m = radius_m * np.sqrt((1 + (count - 1) * (novelty / usual_novelty) ** 2) / count)
    return np.asarray(np.hypot(np.where(pause_s > WINDOW_S, 1, TRACKED_RADIUS) * radius_m, STEP_M))
