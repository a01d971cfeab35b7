"""The forward filter over a map's cells, which gives each device's position and floor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from roomprint.science.data.fingerprints import Floats, Ints, Levels
from roomprint.science.estimators.models import Evidence, GainPrior
from roomprint.science.estimators.posterior import Posterior, picked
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
)
from roomprint.science.tracking.motion import steps


@dataclass(frozen=True, eq=False)
class CellFilterState:
    """What the filter carries for each device from one fingerprint to the next."""

    cells: NDArray[np.int32]  # (devices, POSTERIOR_CELLS)
    chances: Scores
    gain_db: Scores  # how much louder than the survey the estimator finds the device
    fingerprints: Ints

    @classmethod
    def none(cls, count: int) -> "CellFilterState":
        """For devices that have not been heard."""
        shape = (count, POSTERIOR_CELLS)
        cells, chances = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        return cls(cells, chances, np.zeros(count, np.float32), np.zeros(count, np.int64))


class CellFilter:
    """Tracks devices over one map's cells."""

    def __init__(self, radio_map: RadioMap) -> None:
        self._model = radio_map.model
        self._prior = self._model.prior.astype(np.float32)
        self._steps = steps(self._model.cells, radio_map.layout)

    def evidence(self, state: CellFilterState, slots: Ints, rssi: Levels) -> Evidence:
        """Score one fingerprint per slot, given what is known of each device's gain."""
        seen = np.minimum(state.fingerprints[slots], CELL_GAIN_MEMORY).astype(np.float32)
        gain = state.gain_db[slots]
        spread = KNOWN_GAIN_SPREAD_DB + (GAIN_SPREAD_DB - KNOWN_GAIN_SPREAD_DB) / (seen + 1)
        evidence = self._model.evidence(rssi, GainPrior(shrunk_gain(gain) * seen / (seen + 1), spread))
        state.gain_db[slots] = gain + (evidence.gain_db - gain) / (seen + 1)
        state.fingerprints[slots] += 1
        return evidence

    def update(self, state: CellFilterState, slots: Ints, evidence: Evidence, pause_s: Floats) -> Posterior:
        """`pause_s` is the time since each slot's last update, and infinite to start afresh."""
        pause = np.clip(pause_s, 0, 10 * ANYWHERE_AFTER_S).astype(np.float32)[:, None]
        jump = np.maximum(-np.expm1(-((pause / ANYWHERE_AFTER_S) ** 2)), JUMP)
        # The posterior is prior * (prediction / prior) ** PAST_POWER * likelihood, worked out in place.
        log_chances = self._moved(state, slots, evidence.cells)
        prior = self._prior.take(evidence.cells)
        log_chances *= 1 - jump
        log_chances /= prior
        log_chances += jump
        np.log(log_chances, out=log_chances)
        log_chances *= PAST_POWER
        log_chances += np.log(prior, out=prior)
        log_chances += evidence.log_likelihood
        posterior = Posterior.of(evidence.cells, log_chances)
        width = posterior.cells.shape[1]
        state.cells[slots, :width], state.chances[slots, :width] = posterior.cells, posterior.chances
        return posterior

    def _moved(self, state: CellFilterState, slots: Ints, cells: Ints) -> Scores:
        """The chance of each of these cells, one step after the last posterior."""
        chances = state.chances[slots]
        row, place = np.nonzero(chances > JUMP)
        starts = np.searchsorted(row, np.arange(len(slots) + 1))
        entries = chances[row, place], state.cells[slots[row], place], starts
        moved = sparse.csr_array(entries, (len(slots), len(self._prior))) @ self._steps
        return picked(moved.toarray(), cells)
