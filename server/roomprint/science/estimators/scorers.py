"""The default estimator's four scorers, each of which scores fingerprints against their likely cells.

- Levels: the likelihood of the levels heard, with the device's gain integrated out.
- Detection: the likelihood of which monitors heard it and which did not.
- Similarity: how close the fingerprint, less that gain, comes to ones surveyed there.
- Order: whether the monitors rank as they do there.
"""

from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from roomprint.science.data.fingerprints import Floats, Ints, Levels, heard
from roomprint.science.data.grouping import numbered, runs, sort_with_order
from roomprint.science.data.rowwise import picked, relative_to_best, sparse_product
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.tiles import Scores, Tile, loudness, rank_weight
from roomprint.science.parameters import (
    GAIN_ERROR_DB,
    LOUD_MONITORS_DB,
    LOUDER_DB,
    ORDER_WEIGHT,
    REDUNDANCY,
    SIMILARITY_WEIGHT,
    SKETCH_CELLS,
    TILE_CELLS,
    TILES_SCORED,
    TILES_TRACKED,
)
from roomprint.science.spatial.cells import FLOORS_APART_M

_IMPOSSIBLE: Final = -1e6
_RANK_STEPS_PER_DB: Final = 4096  # levels that are closer than a step share their rank
_RANK_STEPS: Final = 1024 * _RANK_STEPS_PER_DB  # more than any fingerprint's levels span


class _Visit(NamedTuple):
    """One tile, and the fingerprints that are scored against it."""

    tile: Tile
    rows: Ints | slice
    pairs: Ints | slice  # their places among all the pairs of a fingerprint and one of its tiles

    def own(self, values: Scores) -> Scores:
        """Of a value for each fingerprint and monitor, those of its rows at the tile's own monitors."""
        if isinstance(self.rows, slice):
            return values.take(self.tile.monitors, axis=1)
        return np.asarray(values.take(self.rows[:, None] * values.shape[1] + self.tile.monitors))


class Scorers:
    """A field cut into tiles. A fingerprint is scored against the few tiles that sound most like it."""

    def __init__(self, field: SignalField) -> None:
        self._sensitivity = np.float32(field.sensitivity_dbm)
        surveyed = np.fmax(np.fmax.reduce(field.exemplars), np.fmax.reduce(field.level)).astype(np.float32)
        self._loudest = np.nan_to_num(surveyed, nan=np.inf) + np.float32(LOUDER_DB)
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
            shapes /= np.linalg.norm(shapes + 1e-9, axis=1, keepdims=True)
            # (monitors, sketches of a tile, tiles), with the last two axes as one.
            by_tile = shapes.reshape(len(order) // size, -1, shapes.shape[1])
            self._sketches = by_tile.T.reshape(shapes.shape[::-1]).copy()
        self.cells, self._repeats = order.reshape(-1, size), len(order) - count  # a row for each tile
        self._tiles = [Tile(field, cells) for cells in self.cells]
        self.tile_of = np.unique(order, return_index=True)[1] // size
        surveyed = np.array([~tile.unsurveyed for tile in self._tiles], np.float32).T.copy()
        self._surveyed = None if surveyed.all() else surveyed

    def levels_of(self, rssi: Levels) -> Levels:
        """In dB above the sensitivity, and capped a little above the loudest that was surveyed."""
        return np.asarray(np.minimum(rssi - self._sensitivity, self._loudest))

    def score(
        self, level: Levels, gain_spread_db: Scores, last_cells: Ints | None = None
    ) -> tuple[Ints, Scores, Scores]:
        """Candidate cells and their pooled log scores, both (fingerprints, candidates); and each gain in dB.

        `level` is from `levels_of`, and `gain_spread_db` the standard deviation of the prior on each gain.
        Given `last_cells`, where each device was a moment ago, fewer tiles are scored.
        """
        count, monitors = level.shape
        caught = heard(level).ravel().nonzero()[0]
        row, values = caught // monitors, level.take(caught)
        monitor = caught - row * monitors
        starts, not_listening = row.searchsorted(np.arange(count + 1)), np.isnan(level)
        deaf = not_listening.astype(np.float32) if not_listening.any() else None
        chosen = self._likely_tiles(values, monitor, starts, deaf, last_cells)
        visits = self._visits(chosen)
        own = [(at.own(level), deaf if deaf is None else at.own(deaf)) for at in visits]
        scores, gains = np.empty((2, chosen.size, self.cells.shape[1]), np.float32)

        catches = (starts[1:] - starts[:-1]).astype(np.float32)
        sums = np.empty((chosen.size, 5), np.float32)
        sums[:, 0], sums[:, 1] = 1, catches.repeat(chosen.shape[1])
        sums[:, 2:] = self._sums(
            [np.ones(len(values), np.float32), values, values * values], row, monitor, chosen
        )
        precision = np.reciprocal(gain_spread_db * gain_spread_db)
        for at, levels in zip(visits, own, strict=True):
            scores[at.pairs], gains[at.pairs] = at.tile.likelihood(
                *levels, sums[at.pairs], precision[at.rows]
            )
        pooled = scores.reshape(count, -1)
        pooled /= (1 - REDUNDANCY + REDUNDANCY * catches)[:, None]
        if self._repeats:
            scores[chosen.ravel() == len(self._tiles) - 1, -self._repeats :] = _IMPOSSIBLE

        gain = _mean_by(gains.reshape(count, -1), pooled)
        shift, weights = shrunk_gain(gain), rank_weight(_ranks(row, values, starts))
        ranks = np.zeros(level.shape, np.float32)
        ranks.put(caught, weights)
        squares = self._sums([loudness(values - shift[row]) ** 2, weights**2], row, monitor, chosen)
        for at, (own_level, own_deaf) in zip(visits, own, strict=True):
            tile, own_squares = at.tile, squares[at.pairs]
            similarity = tile.similarity(own_level - shift[at.rows, None], own_deaf, own_squares[:, 0])
            disorder = tile.disorder(at.own(ranks), own_deaf, own_squares[:, 1])
            scores[at.pairs] += SIMILARITY_WEIGHT * similarity - ORDER_WEIGHT * disorder
        return self.cells.take(chosen, axis=0).reshape(count, -1), pooled, gain

    def _likely_tiles(
        self, values: Levels, monitor: Ints, starts: Ints, deaf: Scores | None, last_cells: Ints | None
    ) -> Ints:
        """For each fingerprint, the tiles most like it, by the cosine over the monitors that listened."""
        count = len(starts) - 1
        if len(self._tiles) == 1:
            return np.zeros((count, 1), np.int64)
        cosine = sparse_product(1 + np.fmax(values, 0), monitor, starts, self._sketches)
        if deaf is not None:
            absent = deaf.any(axis=0)
            cosine /= np.sqrt(np.maximum(1 - deaf[:, absent] @ self._sketches[absent] ** 2, 1e-6))
        likeness, wanted = cosine.reshape(count, -1, len(self._tiles)).max(axis=1), TILES_SCORED
        if last_cells is not None:
            likeness[np.arange(count), self.tile_of[last_cells]], wanted = np.inf, TILES_TRACKED
        return np.sort(np.argpartition(-likeness, wanted - 1, axis=1)[:, :wanted])

    def _visits(self, chosen: Ints) -> list[_Visit]:
        if len(chosen) == 1 or len(self._tiles) == 1:
            tiles = enumerate(chosen[0].tolist())
            return [
                _Visit(self._tiles[tile], slice(None), slice(at, None, chosen.shape[1])) for at, tile in tiles
            ]
        order, ends = sort_with_order(chosen.ravel())[1], np.bincount(chosen.ravel()).cumsum().tolist()
        rows = order // chosen.shape[1]
        return [
            _Visit(self._tiles[tile], rows[start:end], order[start:end])
            for tile, (start, end) in enumerate(pairwise([0, *ends]))
            if end > start
        ]

    def _sums(self, columns: list[Levels], row: Ints, monitor: Ints, chosen: Ints) -> Scores:
        """(pairs, columns): for each fingerprint and tile, sums over the monitors surveyed there."""
        if self._surveyed is None:
            totals = np.array([np.bincount(row, column, len(chosen)) for column in columns], np.float32)
            return totals.T.repeat(chosen.shape[1], axis=0)
        shape = len(chosen), len(self._surveyed)
        by_tile = (sparse.csr_array((column, (row, monitor)), shape) @ self._surveyed for column in columns)
        return np.column_stack([picked(sums, chosen).ravel() for sums in by_tile])


def shrunk_gain(gain_db: Scores) -> Scores:
    """An estimated gain after shrinkage: a small one is mostly error and goes, and a large one stays."""
    fourth = np.square(np.square(gain_db))
    return np.asarray(gain_db * fourth / (fourth + GAIN_ERROR_DB**4))


def _mean_by(values: Scores, log_weights: Scores) -> Scores:
    """The weighted mean of each row."""
    weights = np.exp(relative_to_best(log_weights))
    return np.asarray(np.vecdot(values, weights) / weights.sum(axis=1))


def _ranks(row: Ints, values: Levels, starts: Ints) -> Floats:
    """Each level's rank in its fingerprint, the loudest being 1. Equal levels share theirs."""
    keys, order = sort_with_order((row + 1) * _RANK_STEPS - (values * _RANK_STEPS_PER_DB).astype(np.int64))
    (first, after), ranks = runs(keys), np.empty(len(keys))
    ranks[order] = ((first + after + 1) / 2).repeat(after - first)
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
