"""The default estimator's four scorers, each of which scores fingerprints against their likely cells.

- Levels: the likelihood of the levels heard, with the device's gain integrated out.
- Detection: the likelihood of which monitors heard it and which did not.
- Similarity: how close the fingerprint, less that gain, comes to ones surveyed there.
- Order: whether the monitors rank as they do there.
"""

from typing import Final

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, heard
from roomprint.science.data.grouping import numbered
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.tiles import LEAST_EXPONENT, Scores, Tile, loudness, rank_weight
from roomprint.science.parameters import (
    DETECTION_WEIGHT,
    GAIN_ERROR_DB,
    LEVELS_WEIGHT,
    LOUD_MONITORS_DB,
    LOUDER_DB,
    ORDER_WEIGHT,
    REDUNDANCY,
    SIMILARITY_WEIGHT,
    SKETCH_CELLS,
    TILE_CELLS,
    TILES_SCORED,
)
from roomprint.science.spatial.cells import FLOORS_APART_M

_IMPOSSIBLE: Final = -1e6


class Scorers:
    """A field cut into tiles. A fingerprint is scored against the few tiles that sound most like it."""

    def __init__(self, field: SignalField) -> None:
        self._sensitivity = np.float32(field.sensitivity_dbm)
        surveyed = np.fmax(np.fmax.reduce(field.exemplars), np.fmax.reduce(field.level)).astype(np.float32)
        self._loudest = surveyed + np.float32(LOUDER_DB)
        count = size = len(field.cells)
        order = np.arange(count)
        if count > TILE_CELLS * TILES_SCORED:
            size = TILE_CELLS
            # The last tile is filled up with repeats, which are scored as impossible.
            order = np.pad(_compact_order(_coordinates(field), order), (0, -count % size), "edge")
            shapes = (
                np.nan_to_num(field.strength(order))
                .reshape(-1, SKETCH_CELLS, field.level.shape[1])
                .sum(axis=1)
            )
            self._sketches = (shapes / np.linalg.norm(shapes + 1e-9, axis=1, keepdims=True)).T.copy()
        self._cells, self._repeats = order.reshape(-1, size), len(order) - count
        self._tiles = [Tile(field, cells) for cells in self._cells]
        self._far = np.array([tile.far for tile in self._tiles], np.float32).T.copy()
        self._unsurveyed = np.array([tile.unsurveyed for tile in self._tiles], np.float32).T.copy()

    def levels_of(self, rssi: Levels) -> Levels:
        """In dB above the sensitivity, and capped a little above the loudest that was surveyed."""
        level = rssi - self._sensitivity
        return np.where(level > self._loudest, self._loudest, level)

    def score(self, rssi: Levels, gain_spread_db: Scores | float) -> tuple[Ints, Scores, Scores]:
        """Candidate cells and their pooled log scores, both (fingerprints, candidates); and each gain in dB.

        `gain_spread_db` is the standard deviation of the prior on the gain, for all fingerprints or for each.
        """
        level = self.levels_of(rssi)
        row, monitor = np.nonzero(heard(level))
        starts, values = np.searchsorted(row, np.arange(len(level) + 1)), level[row, monitor]

        def by_monitor(entries: Levels) -> sparse.csr_array:
            return sparse.csr_array((entries, monitor, starts), level.shape)

        chosen = self._likely_tiles(by_monitor(1 + np.fmax(values, 0)), np.isnan(level))
        visits = [(index, *np.nonzero(chosen == index)) for index in np.unique(chosen).tolist()]
        own = {index: level[rows[:, None], self._tiles[index].monitors] for index, rows, _ in visits}
        scores = np.empty((*chosen.shape, self._cells.shape[1]), np.float32)
        gains = np.empty_like(scores)

        far = np.stack([by_monitor(values**power) @ self._far for power in range(3)], axis=2)
        unsurveyed = by_monitor(values**0) @ self._unsurveyed
        precision = np.broadcast_to(np.asarray(gain_spread_db, np.float32) ** -2, len(level))
        for index, rows, slot in visits:
            tile = self._tiles[index]
            levels, gains[rows, slot] = tile.levels(
                own[index], far[rows, index], unsurveyed[rows, index], precision[rows]
            )
            detection = tile.detection(own[index], unsurveyed[rows, index])
            scores[rows, slot] = LEVELS_WEIGHT * levels + DETECTION_WEIGHT * detection
        scores /= (1 + REDUNDANCY * (np.diff(starts) - 1).astype(np.float32))[:, None, None]
        if self._repeats:
            scores[chosen == len(self._tiles) - 1, -self._repeats :] = _IMPOSSIBLE

        gain = _mean_by(gains, scores)
        shift = shrunk_gain(gain)
        far_loudness = by_monitor(loudness(values - shift[row]) ** 2) @ self._far
        ranks = by_monitor(rank_weight(_ranks(row, values, starts)))
        far_ranks, dense_ranks = ranks.power(2) @ self._far, ranks.toarray()
        for index, rows, slot in visits:
            tile = self._tiles[index]
            similarity = tile.similarity(own[index] - shift[rows, None], far_loudness[rows, index])
            order = tile.order(
                dense_ranks[rows[:, None], tile.monitors], np.isnan(own[index]), far_ranks[rows, index]
            )
            scores[rows, slot] += SIMILARITY_WEIGHT * similarity + ORDER_WEIGHT * order
        return self._cells[chosen].reshape(len(level), -1), scores.reshape(len(level), -1), gain

    def _likely_tiles(self, shape: sparse.csr_array, not_listening: Mask) -> Ints:
        """For each fingerprint, the tiles most like it, by the cosine over the monitors that listened."""
        if len(self._tiles) == 1:
            return np.zeros((shape.shape[0], 1), np.int64)
        cosine = shape @ self._sketches
        if (absent := not_listening.any(axis=0)).any():
            lost = not_listening[:, absent].astype(np.float32) @ self._sketches[absent] ** 2
            cosine /= np.sqrt(np.maximum(1 - lost, 1e-6))
        likeness = cosine.reshape(shape.shape[0], len(self._tiles), -1).max(axis=2)
        return np.asarray(np.sort(np.argpartition(-likeness, TILES_SCORED - 1, axis=1)[:, :TILES_SCORED]))


def shrunk_gain(gain_db: Scores) -> Scores:
    """An estimated gain after shrinkage: a small one is mostly error and goes, and a large one stays."""
    fourth = np.square(np.square(gain_db))
    return np.asarray(gain_db * fourth / (fourth + GAIN_ERROR_DB**4))


def _mean_by(values: Scores, log_weights: Scores) -> Scores:
    """The weighted mean of each fingerprint's (tiles, cells)."""
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=(1, 2), keepdims=True), LEAST_EXPONENT))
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
        level = np.nan_to_num(field.strength(unplaced))
        loud = sparse.csr_array(
            level > np.maximum(level.max(axis=1, keepdims=True) - LOUD_MONITORS_DB, 0), dtype=int
        )
        line = np.argsort(reverse_cuthill_mckee(sparse.csr_array(loud.T @ loud), symmetric_mode=True))
        zone = numbered(field.cells.zone[unplaced])
        points[unplaced, 0], points[unplaced, 1] = line[level.argmax(axis=1)], zone / len(zone)
        points[unplaced, 2] -= FLOORS_APART_M * len(points)
    return points


def _compact_order(points: Floats, cells: Ints) -> Ints:
    """The cells as the leaves of a k-d tree, cut so that each tile and each sketch is one branch."""
    if len(cells) <= SKETCH_CELLS:
        return cells
    cells = cells[np.lexsort(points[cells].T[np.argsort(np.ptp(points[cells], axis=0))])]
    block = TILE_CELLS if len(cells) > TILE_CELLS else SKETCH_CELLS
    cut = block * -(-len(cells) // (2 * block))
    return np.concatenate([_compact_order(points, cells[:cut]), _compact_order(points, cells[cut:])])
