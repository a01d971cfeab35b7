"""The default estimator's four scorers, each of which scores fingerprints against their likely cells.

- Levels: the likelihood of the levels heard, with the device's gain integrated out.
- Detection: the likelihood of which monitors heard it and which did not.
- Similarity: how close the fingerprint, less that gain, comes to ones surveyed there.
- Order: whether the monitors rank as they do there.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from roomprint.science.data.fingerprints import Floats, Ints, Levels, heard
from roomprint.science.data.grouping import numbered
from roomprint.science.estimators.field import SILENT_DB, SignalField
from roomprint.science.estimators.tiles import Scores, Tile, loudness, rank_weight
from roomprint.science.parameters import GAIN_SPREAD_DB
from roomprint.science.spatial.cells import FLOORS_APART_M

SCORERS: Final = ("levels", "detection", "similarity", "order")
TILE_CELLS: Final = 64
TILES_SCORED: Final = 6  # per fingerprint, whatever the size of the site; 16 were hardly better
_SKETCH_CELLS: Final = 8
GAIN_DOUBT_DB: Final = 4.0  # about a gain's own error; below it, the absolute levels say more
# Each further monitor adds less than the last: twenty count as ten independent ones would.
REDUNDANCY: Final = 0.05
# A device held against a monitor reads louder than any survey, and is still in that monitor's room.
LOUDER_DB: Final = 12.0
DEFAULT_WEIGHTS: Final = (1.6, 0.65, 1.1, 0.2)  # of the scorers, until a survey shows better ones
_IMPOSSIBLE: Final = -1e6


@dataclass(frozen=True, eq=False)
class LogScores:
    cells: Ints  # (fingerprints, candidates)
    scores: Scores  # (SCORERS, fingerprints, candidates), as logarithms
    gain_db: Scores  # how much louder than the survey each fingerprint seems


class Scorers:
    def __init__(self, field: SignalField) -> None:
        self._sensitivity = np.float32(field.detection.sensitivity_dbm)
        surveyed = np.fmax(np.fmax.reduce(field.exemplars), np.fmax.reduce(field.level))
        self._loudest = surveyed + np.float32(LOUDER_DB)
        count = size = len(field.cells)
        order = np.arange(count)
        if count > TILE_CELLS * TILES_SCORED:
            size = TILE_CELLS
            # The last tile is filled up with repeats, which are scored as impossible.
            order = np.pad(_compact_order(_coordinates(field), order), (0, -count % size), "edge")
            shapes = _shape(field.level[order]).reshape(-1, _SKETCH_CELLS, field.level.shape[1]).sum(axis=1)
            self._sketches = (shapes / np.linalg.norm(shapes + 1e-9, axis=1, keepdims=True)).T.copy()
        self._cells, self._repeats = order.reshape(-1, size), len(order) - count
        self._tiles = [Tile(field, cells) for cells in self._cells]
        self._far = np.array([tile.far for tile in self._tiles], np.float32).T.copy()
        self._blind = np.array([tile.blind for tile in self._tiles], np.float32).T.copy()

    def levels_of(self, rssi: Levels) -> Levels:
        """On the field's scale, and capped."""
        level = rssi - self._sensitivity
        return np.where(level > self._loudest, self._loudest, level)

    def score(self, rssi: Levels, gain_spread_db: Scores | float = GAIN_SPREAD_DB) -> LogScores:
        """`gain_spread_db` is how far from 0 the gain may be, for all fingerprints or for each."""
        level = self.levels_of(rssi)
        row, monitor = np.nonzero(heard(level))
        starts, values = np.searchsorted(row, np.arange(len(level) + 1)), level[row, monitor]

        def by_monitor(entries: Levels) -> sparse.csr_array:
            return sparse.csr_array((entries, monitor, starts), level.shape)

        chosen = self._likely_tiles(by_monitor(_shape(values)))
        visits = [(index, *np.nonzero(chosen == index)) for index in np.unique(chosen).tolist()]
        own = {index: level[rows[:, None], self._tiles[index].monitors] for index, rows, _ in visits}
        scores = np.empty((len(SCORERS), *chosen.shape, self._cells.shape[1]), np.float32)
        gains = np.empty_like(scores[0])

        far = np.stack([by_monitor(values**power) @ self._far for power in range(3)], axis=2)
        blind = by_monitor(values**0) @ self._blind
        precision = np.broadcast_to(np.asarray(gain_spread_db, np.float32) ** -2, len(level))
        for index, rows, slot in visits:
            tile = self._tiles[index]
            scores[0, rows, slot], gains[rows, slot] = tile.levels(
                own[index], far[rows, index], blind[rows, index], precision[rows]
            )
            scores[1, rows, slot] = tile.detection(own[index], blind[rows, index])
        scores[:2] /= (1 + REDUNDANCY * np.diff(starts).astype(np.float32))[:, None, None]
        if self._repeats:
            scores[0, chosen == len(self._tiles) - 1, -self._repeats :] = _IMPOSSIBLE

        gain = _mean_by(gains, DEFAULT_WEIGHTS[0] * scores[0] + DEFAULT_WEIGHTS[1] * scores[1])
        shift = shrunk_gain(gain)
        far_loudness = by_monitor(loudness(values - shift[row]) ** 2) @ self._far
        ranks = by_monitor(rank_weight(_ranks(row, values, starts)))
        far_ranks, dense_ranks = ranks.power(2) @ self._far, ranks.toarray()
        for index, rows, slot in visits:
            tile = self._tiles[index]
            scores[2, rows, slot] = tile.similarity(own[index] - shift[rows, None], far_loudness[rows, index])
            scores[3, rows, slot] = tile.order(
                dense_ranks[rows[:, None], tile.monitors], np.isnan(own[index]), far_ranks[rows, index]
            )
        cells = self._cells[chosen].reshape(len(level), -1)
        return LogScores(cells, scores.reshape(len(SCORERS), *cells.shape), gain)

    def _likely_tiles(self, shape: sparse.csr_array) -> Ints:
        """For each fingerprint, the tiles whose loud monitors are most like its own."""
        if len(self._tiles) == 1:
            return np.zeros((shape.shape[0], 1), np.int64)
        likeness = (shape @ self._sketches).reshape(shape.shape[0], len(self._tiles), -1).max(axis=2)
        return np.asarray(np.sort(np.argpartition(-likeness, TILES_SCORED - 1, axis=1)[:, :TILES_SCORED]))


def shrunk_gain(gain_db: Scores) -> Scores:
    """The part of a gain that is worth taking off: nearly none of a small one, all of a large one."""
    return np.asarray(gain_db * -np.expm1(-0.5 * (gain_db / GAIN_DOUBT_DB) ** 2))


def _shape(level: Levels) -> Levels:
    """Levels as a vector whose direction a gain does not change."""
    return np.asarray(np.where(level > SILENT_DB, np.exp(level / 15), 0), np.float32)


def _mean_by(values: Scores, log_weights: Scores) -> Scores:
    """The weighted mean of each fingerprint's (tiles, cells)."""
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=(1, 2), keepdims=True), -30))
    return np.asarray(np.einsum("ijk,ijk->i", values, weights) / weights.sum(axis=(1, 2)))


def _ranks(row: Ints, values: Levels, starts: Ints) -> Floats:
    """Each level's rank in its fingerprint, the loudest being 1. Equal levels share theirs."""
    keys = row * 1024.0 - values
    order = np.argsort(keys)
    ordered, ranks = keys[order], np.empty(len(keys))
    ranks[order] = (np.searchsorted(ordered, ordered) + np.searchsorted(ordered, ordered, "right") + 1) / 2
    return ranks - starts[row]


def _coordinates(field: SignalField) -> Floats:
    """Places in which similar cells are close. Those without a position line up by their loudest monitor."""
    points, unplaced = field.cells.points(), ~field.cells.placed
    if unplaced.any():
        level = np.nan_to_num(field.level[unplaced], nan=SILENT_DB)
        loud = sparse.csr_array(
            level > np.maximum(level.max(axis=1, keepdims=True) - 10, SILENT_DB), dtype=int
        )
        line = np.argsort(reverse_cuthill_mckee(sparse.csr_array(loud.T @ loud), symmetric_mode=True))
        zone = numbered(field.cells.zone[unplaced])
        points[unplaced, 0], points[unplaced, 1] = line[level.argmax(axis=1)], zone / len(zone)
        points[unplaced, 2] -= FLOORS_APART_M * len(points)
    return points


def _compact_order(points: Floats, cells: Ints) -> Ints:
    """The cells as the leaves of a k-d tree, cut so that each tile and each sketch is one branch."""
    if len(cells) <= _SKETCH_CELLS:
        return cells
    cells = cells[np.lexsort(points[cells].T[np.argsort(np.ptp(points[cells], axis=0))])]
    block = TILE_CELLS if len(cells) > TILE_CELLS else _SKETCH_CELLS
    cut = block * -(-len(cells) // (2 * block))
    return np.concatenate([_compact_order(points, cells[:cut]), _compact_order(points, cells[cut:])])
