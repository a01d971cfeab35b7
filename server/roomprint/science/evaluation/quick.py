"""The quick model: nearest neighbours by the cosine of powed levels.

Diagnostics ask hundreds of what-if questions, too many to build a map for each. This model has nothing to
train, and a monitor is taken out of it by subtracting one term from each product.
"""

from collections.abc import Iterator
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, listening
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.model_selection import Predictions
from roomprint.science.spatial.neighbours import Matrix, Neighbours, smallest

NEIGHBOURS: Final = 7
FLOOR_DBM: Final = -105.0  # just below what receivers decode
EXPONENT: Final = 1.5  # loud levels say more about a place than faint ones
# A cosine ignores loudness. One constant term keeps some, which a site with two monitors cannot do without.
ANCHOR: Final = (15.0**EXPONENT) ** 2
# Equal rows come out up to this far apart in float32, and rounding must not decide which of them is nearest.
LEAST_DISTANCE: Final = 1e-5
BLOCK_CELLS: Final = 1_000_000  # a block of products is then 4 MB, and stays in the processor's cache


class Products:
    """Every query against every reference, over the monitors that were listening to both."""

    def __init__(self, queries: Levels, references: Levels, allowed: Mask | None = None) -> None:
        self._queries, self._references = powed(queries), powed(references)
        self._query_listens, self._reference_listens = listening(queries), listening(references)
        self._allowed = allowed
        self._dot: Matrix = ANCHOR + self._queries @ self._references.T
        self._query_energy = _energy(self._queries, self._reference_listens)
        self._reference_energy = _energy(self._references, self._query_listens).T

    def distances(self, rows: Ints | slice = slice(None), without: int | None = None) -> Matrix:
        """For these queries, and as if the monitor in column `without` had not been listening."""
        dot, query_energy, reference_energy = self._terms(rows, without)
        distance: Matrix = np.multiply(dot, query_energy**-0.5)
        distance *= reference_energy**-0.5
        np.subtract(1, distance, out=distance)
        np.maximum(distance, LEAST_DISTANCE, out=distance)
        if self._allowed is not None:
            np.copyto(distance, np.inf, where=~self._allowed[rows])
        return distance

    def remove(self, monitor: int) -> None:
        """Leave the monitor in this column out of all later distances."""
        self._dot, self._query_energy, self._reference_energy = self._terms(slice(None), monitor, keep=True)

    def _terms(
        self, rows: Ints | slice, without: int | None, *, keep: bool = False
    ) -> tuple[Matrix, Matrix, Matrix]:
        dot, query_energy = self._dot[rows], self._query_energy[rows]
        shared = len(self._reference_energy) == 1
        reference_energy = self._reference_energy if shared else self._reference_energy[rows]
        if without is None:
            return dot, query_energy, reference_energy
        query, reference = self._queries[rows, without], self._references[:, without]
        dot = dot if keep else dot.copy()
        asking, hearing = np.flatnonzero(query), np.flatnonzero(reference)
        dot[np.ix_(asking, hearing)] -= np.outer(query[asking], reference[hearing])
        query_heard = self._reference_listens[: query_energy.shape[1], without]
        reference_heard = True if shared else self._query_listens[rows, without][:, None]
        return (
            dot,
            np.maximum(query_energy - query[:, None] ** 2 * query_heard, ANCHOR),
            np.maximum(reference_energy - reference**2 * reference_heard, ANCHOR),
        )


def powed(rssi: Levels) -> Matrix:
    """The levels above `FLOOR_DBM` raised to `EXPONENT`; 0 where not heard or not listening."""
    return np.asarray(np.fmax(rssi - FLOOR_DBM, 0) ** EXPONENT, np.float32)


def _energy(powed: Matrix, other_listens: Mask) -> Matrix:
    """(rows, others), or (rows, 1) in the usual case that every monitor listened to all the others."""
    listens = other_listens[:1] if other_listens.all() else other_listens
    return np.asarray(ANCHOR + powed**2 @ listens.T.astype(np.float32), np.float32)


def distance_blocks(queries: Levels, references: Levels) -> Iterator[tuple[Ints, Matrix]]:
    """All distances, a block of queries at a time, with the block's indices.

    A block holds queries with the same loudest monitors, so that on a large site most columns drop out.
    """
    asked, known = _unit_vectors(queries), np.ascontiguousarray(_unit_vectors(references).T)
    all_listened = bool(listening(queries).all() and listening(references).all())
    cells = BLOCK_CELLS if all_listened else 8 * BLOCK_CELLS  # `Products` prepares the references each time
    count = min(-(-len(queries) * len(references) // cells), len(queries))
    for rows in np.array_split(np.argsort(asked[:, :-1].argmax(axis=1), kind="stable"), max(count, 1)):
        if not all_listened:
            yield rows, Products(queries[rows], references).distances()
            continue
        used = asked[rows].any(axis=0)
        cosine = asked[rows][:, used] @ known[used]
        yield rows, np.maximum(np.subtract(1, cosine, out=cosine), LEAST_DISTANCE, out=cosine)


def _unit_vectors(rssi: Levels) -> Matrix:
    """(rows, monitors + 1): the powed levels and then the anchor, at length 1."""
    vectors = np.column_stack([powed(rssi), np.full(len(rssi), ANCHOR**0.5, np.float32)])
    vectors /= np.sqrt(np.einsum("rm,rm->r", vectors, vectors))[:, None]
    return vectors


def nearest(queries: Levels, references: Levels, k: int = NEIGHBOURS) -> Neighbours:
    """The `k` references closest to each query. Both arrays are (rows, monitors), in dBm."""
    found = Neighbours.empty(len(queries), min(k, len(references)))
    for rows, distance in distance_blocks(queries, references):
        found.put(rows, smallest(distance, k))
    return found


class Voters:
    """The references' labels, for turning neighbours into guesses."""

    def __init__(self, references: Survey) -> None:
        self._references = references
        self._zone, self._floor = numbered(references.zone), numbered(references.floor)
        self._has_zone, self._has_position = references.has_zone, references.has_position
        self._xy = np.nan_to_num(references.xy)

    def guess(self, neighbours: Neighbours, weight: Floats | None = None) -> Predictions:
        """Each query's zone and floor by weighted vote, and the weighted mean position on that floor."""
        index = neighbours.index
        weight = weights(neighbours) if weight is None else weight
        by_zone = _winner(index, self._zone, weight * self._has_zone[index])
        by_floor = _winner(index, self._floor, weight)
        placed = weight * (self._has_position[index] & (self._floor[index] == self._floor[by_floor, None]))
        with np.errstate(invalid="ignore"):
            xy = np.einsum("qk,qkd->qd", placed, self._xy[index]) / placed.sum(axis=1, keepdims=True)
        return Predictions(self._references.zone[by_zone], self._references.floor[by_floor], xy)


def weights(neighbours: Neighbours) -> Floats:
    """Inverse distance, softened so that one near-copy does not outvote all the rest."""
    return np.asarray(1 / (neighbours.distance + 1e-3))


def _winner(index: Ints, label: Ints, weight: Floats) -> Ints:
    """For each query, its nearest neighbour among those with the most heavily voted label."""
    labels = label[index]
    votes = np.einsum("qjk,qk->qj", labels[:, :, None] == labels[:, None, :], weight)
    return np.asarray(index[np.arange(len(index)), votes.argmax(axis=1)])
