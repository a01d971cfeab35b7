"""A causal filter over a map's cells: what was believed, moved on, times what was just heard."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy import sparse

from roomprint.science.data.fingerprints import Floats, Ints, Levels
from roomprint.science.estimators.models import GainPrior
from roomprint.science.estimators.posterior import POSTERIOR_CELLS, Posterior, picked
from roomprint.science.estimators.scorers import shrunk_gain
from roomprint.science.estimators.tiles import Scores
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import GAIN_SPREAD_DB
from roomprint.science.tracking.motion import steps

# Walls err in the same way from one second to the next, so hearing the same again proves little more.
# The past is therefore raised to a power below 1, which also bounds how sure the filter can become.
PAST_POWER: Final = 0.85
# The chance per second of a move that the layout does not explain. It lets strong evidence win at once.
JUMP_PER_S: Final = 0.001
ANYWHERE_AFTER_S: Final = 60.0  # unheard for this long, a device may well have walked anywhere
GAIN_MEMORY: Final = 30  # fingerprints
KNOWN_GAIN_SPREAD_DB: Final = 3.0  # pockets and bodies go on changing it


@dataclass(frozen=True, eq=False)
class FilterState:
    """What the filter carries for each device from one fingerprint to the next."""

    cells: Ints
    chances: Scores
    gain_db: Scores
    fingerprints: Ints  # how many it has seen
    time: Floats  # of the last

    @classmethod
    def none(cls, count: int) -> "FilterState":
        belief = (count, POSTERIOR_CELLS)
        return cls(
            np.zeros(belief, np.int32),
            np.zeros(belief, np.float32),
            np.zeros(count, np.float32),
            np.zeros(count, np.int64),
            np.full(count, -np.inf),
        )


class Filter:
    def __init__(self, radio_map: RadioMap) -> None:
        self._model = radio_map.model
        self._prior = self._model.prior.astype(np.float32)
        self._steps = steps(self._model.cells, radio_map.layout)

    def update(
        self, filter_state: FilterState, slots: Ints, rssi: Levels, now: float
    ) -> tuple[Posterior, Scores]:
        """Takes one fingerprint per slot into the state. Returns the posterior, and the novelty of each."""
        seen = np.minimum(filter_state.fingerprints[slots], GAIN_MEMORY).astype(np.float32)
        gain = filter_state.gain_db[slots]
        known = shrunk_gain(gain) * seen / (seen + 1)
        spread = KNOWN_GAIN_SPREAD_DB + (GAIN_SPREAD_DB - KNOWN_GAIN_SPREAD_DB) / (seen + 1)
        evidence = self._model.evidence(rssi, GainPrior(known, spread))

        pause_s = np.clip(now - filter_state.time[slots], 0, 10 * ANYWHERE_AFTER_S).astype(np.float32)[
            :, None
        ]
        jump = np.maximum(-np.expm1(-JUMP_PER_S * pause_s - (pause_s / ANYWHERE_AFTER_S) ** 2), 1e-4)
        anywhere = self._prior[evidence.cells]
        expected = (1 - jump) * self._moved(filter_state, slots, evidence.cells) / anywhere + jump
        posterior = Posterior.of(
            evidence.cells, np.log(anywhere) + PAST_POWER * np.log(expected) + evidence.log_likelihood
        )

        width = posterior.cells.shape[1]
        filter_state.cells[slots, :width], filter_state.chances[slots, :width] = (
            posterior.cells,
            posterior.chances,
        )
        filter_state.gain_db[slots] = gain + (evidence.gain_db - gain) / (seen + 1)
        filter_state.fingerprints[slots] += 1
        filter_state.time[slots] = now
        return posterior, evidence.novelty

    def _moved(self, filter_state: FilterState, slots: Ints, cells: Ints) -> Scores:
        """The chance of each of these cells, a step after the last belief."""
        chances = filter_state.chances[slots]
        # Less than the chance of a jump is not worth moving.
        row, place = np.nonzero(chances > 1e-4)
        starts = np.searchsorted(row, np.arange(len(slots) + 1))
        entries = chances[row, place], filter_state.cells[slots[row], place], starts
        moved = sparse.csr_array(entries, (len(slots), len(self._prior))) @ self._steps
        return picked(moved.toarray(), cells)
