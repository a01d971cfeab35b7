"""The forward-backward algorithm: each row's state, judged by what came after it as well as before."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Levels, heard
from roomprint.science.data.rowwise import at_largest
from roomprint.science.estimators.tiles import Scores
from roomprint.science.parameters import ANYWHERE_AFTER_S, EVIDENCE_PER_S, WINDOW_S
from roomprint.science.tracking.catches import Catches
from roomprint.science.tracking.zone_filter import ZoneFilter

_LANE_ROWS: Final = 250  # rows are cut into lanes of this length, which are smoothed side by side
_TINY: Final = np.float32(1e-12)


class ZoneSmoother(ZoneFilter):
    """Runs the zone filter's model both ways through recorded rows."""

    def smooth(self, rssi: Levels, log_by_cells: Scores, gap_s: Floats) -> Scores:
        """(rows, states): the chance of each state.

        `log_by_cells` is the estimator's log likelihood of each zone, and `gap_s` the pause before each row.
        """
        row, monitor = np.nonzero(heard(rssi))
        catches = Catches(row, monitor, rssi[row, monitor], np.isneginf(rssi).astype(np.float32))
        scores = self._log_likelihood(catches, np.zeros(len(rssi), np.float32))
        scores += self._cell_weight * log_by_cells.take(self._zone, axis=1)
        scores -= at_largest(scores, scores)[:, None]
        pause_s = np.minimum(gap_s, 10 * ANYWHERE_AFTER_S).astype(np.float32)[:, None]
        likelihood = _in_lanes(np.exp(np.maximum(scores, -EVIDENCE_PER_S * pause_s.clip(1, WINDOW_S))))
        pause_s = _in_lanes(pause_s)
        moving = -np.expm1(-pause_s * self._leaving)
        anywhere = -np.expm1(-((pause_s / ANYWHERE_AFTER_S) ** 2)) * (pause_s > WINDOW_S)

        any_paused = np.count_nonzero(anywhere, axis=(1, 2))
        moves = self._jumps - np.eye(self.states, dtype=np.float32)  # what each state gains, less its loss
        ones = np.ones((self.states, 1), np.float32)  # a product sums short rows sooner than `sum`

        chances = np.empty_like(likelihood)
        past = np.tile(self._prior, (chances.shape[1], 1))
        for step in range(_LANE_ROWS):
            past += (past * moving[step]).dot(moves)
            if any_paused[step]:
                past += anywhere[step] * (self._prior - past)
            past *= likelihood[step]
            past = chances[step] = past / past.dot(ones) + _TINY
        future, moves_back = np.ones_like(past), moves.T.copy()
        for step in range(_LANE_ROWS - 1, 0, -1):
            future *= likelihood[step]
            if any_paused[step]:
                future += anywhere[step] * (future.dot(self._prior)[:, None] - future)
            future += moving[step] * future.dot(moves_back)
            future = future / future.dot(ones) + _TINY
            chances[step - 1] *= future
        chances = chances.swapaxes(0, 1).reshape(-1, self.states)[: len(rssi)]
        return np.asarray(chances / chances.dot(ones) + _TINY)


def _in_lanes(columns: Scores) -> Scores:
    """(steps, lanes, columns), with ones after the last row."""
    padded = np.pad(columns, ((0, -len(columns) % _LANE_ROWS), (0, 0)), constant_values=1)
    return np.ascontiguousarray(padded.reshape(-1, _LANE_ROWS, columns.shape[1]).swapaxes(0, 1))
