"""Nearest neighbours in signal space. Each model brings its own distance, and all pick from it here."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Floats, Ints

Matrix = NDArray[np.float32]

# Up to this many, repeated argmin beats a partition, which is slow among equal infinities.
_FEW: Final = 8


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each query's k nearest references, the nearest first."""

    index: Ints  # (queries, k) rows of the references
    distance: Floats  # (queries, k); infinite where there were fewer than k to choose from

    @classmethod
    def empty(cls, queries: int, k: int) -> "Neighbours":
        """Room for the neighbours of so many queries."""
        return cls(np.zeros((queries, k), np.int64), np.zeros((queries, k)))

    def put(self, rows: Ints | slice, found: "Neighbours") -> None:
        """Fill in some of the queries."""
        self.index[rows], self.distance[rows] = found.index, found.distance


def smallest(distance: NDArray[np.floating[Any]], k: int) -> Neighbours:
    """The k least of each row of `distance`, (queries, references)."""
    k, rows = min(k, distance.shape[1]), np.arange(len(distance))
    if k > _FEW:
        index = np.argpartition(distance, k - 1, axis=1)[:, :k]
        index = index[rows[:, None], np.lexsort((index, distance[rows[:, None], index]))]
        return Neighbours(index, distance[rows[:, None], index].astype(np.float64))
    found = Neighbours.empty(len(distance), k)
    for rank in range(k):
        best = found.index[:, rank] = distance.argmin(axis=1)
        found.distance[:, rank], distance[rows, best] = distance[rows, best], np.inf
    for rank in reversed(range(k)):  # put back what was struck out, which is cheaper than a copy
        distance[rows, found.index[:, rank]] = found.distance[:, rank]
    return found


def tie_breaks(count: int) -> NDArray[np.float32]:
    """Tiny additions to the votes of so many neighbours, each greater than all the further ones together."""
    return np.asarray(1e-3 * 0.5 ** np.arange(count), np.float32)


def mean_squared_distances(
    queries: NDArray[np.floating[Any]], references: NDArray[np.floating[Any]]
) -> NDArray[np.floating[Any]]:
    """Euclidean, (queries, references), per column that is NaN in neither; infinite if there is none."""
    a, b = np.nan_to_num(queries), np.nan_to_num(references)
    in_a, in_b = ((~np.isnan(values)).astype(a.dtype) for values in (queries, references))
    if in_b.all():  # the usual case, which needs two products and not four
        squares, shared = (a**2).sum(axis=1, keepdims=True), in_a.sum(axis=1, keepdims=True)
    else:
        squares, shared = a**2 @ in_b.T, in_a @ in_b.T
    squares = squares + in_a @ (b**2).T - 2 * a @ b.T
    return np.asarray(np.divide(squares, shared, out=np.full_like(squares, np.inf), where=shared > 0))
