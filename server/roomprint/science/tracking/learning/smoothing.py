"""The forward-backward algorithm: each row's state, judged by what came after it as well as before."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Levels, heard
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
        scores += self._cell_weight * log_by_cells[:, self._zone]
        scores -= scores.max(axis=1, keepdims=True)
        pause_s = np.minimum(gap_s, 10 * ANYWHERE_AFTER_S).astype(np.float32)[:, None]
        likelihood = _in_lanes(np.exp(np.maximum(scores, -EVIDENCE_PER_S * pause_s.clip(1, WINDOW_S))))
        pause_s = _in_lanes(pause_s)
        moving = -np.expm1(-pause_s * self._leaving)
        anywhere = -np.expm1(-((pause_s / ANYWHERE_AFTER_S) ** 2)) * (pause_s > WINDOW_S)

        prior, chances = self._prior.astype(np.float32), np.empty_like(likelihood)
        past = np.tile(prior, (chances.shape[1], 1))
        for step in range(_LANE_ROWS):
            leaving = past * moving[step]
            past = past - leaving + leaving @ self._jumps
            past = chances[step] = _normalised((past + anywhere[step] * (prior - past)) * likelihood[step])
        future = np.ones_like(past)
        for step in range(_LANE_ROWS - 1, 0, -1):
            future *= likelihood[step]
            future += anywhere[step] * ((future @ prior)[:, None] - future)
            future = _normalised(future + moving[step] * (future @ self._jumps.T - future))
            chances[step - 1] *= future
        return _normalised(chances.swapaxes(0, 1).reshape(-1, self.states)[: len(rssi)])


def _in_lanes(columns: Scores) -> Scores:
    """(steps, lanes, columns), with ones after the last row."""
    padded = np.pad(columns, ((0, -len(columns) % _LANE_ROWS), (0, 0)), constant_values=1)
    return np.ascontiguousarray(padded.reshape(-1, _LANE_ROWS, columns.shape[1]).swapaxes(0, 1))


def _normalised(chances: Scores) -> Scores:
    return np.asarray(chances / chances.dot(np.ones((chances.shape[1], 1), np.float32)) + _TINY)
