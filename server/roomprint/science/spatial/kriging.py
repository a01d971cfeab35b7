"""A Gaussian process over the floors, solved among each place's neighbours so that it scales linearly.

It is kriging with an exponential kernel. Both a map's virtual cells and `densify` use it.
"""

from dataclasses import dataclass
from typing import Any, Final, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.parameters import (
    FLOOR_CORRELATIONS,
    KERNEL_LENGTH_M,
    KRIGING_NEIGHBOURS,
    KRIGING_OFF_FLOOR,
    KRIGING_TRIALS,
    NUGGET,
)
from roomprint.science.spatial.cells import FLOORS_APART_M, Cells, nearest

_UNUSABLE_NOISE: Final = 1e9  # gives a neighbour no weight, and keeps every system the same size


@dataclass
class GaussianProcess:
    """The posterior mean of every monitor's level at once. `fit` chooses `between_floors` if it is None.

    Away from the points it tends to `prior`: to their local "mean" (ordinary kriging), or to "zero" (simple).

    >>> xy, levels = np.array([[0.0, 0], [4, 0]]), np.array([[-50.0], [-70]])
    >>> GaussianProcess().fit(xy, levels).predict(np.array([[2.0, 0]])).round(1)
    array([[-60.]])
    """

    length_m: float = KERNEL_LENGTH_M  # over which levels stay alike
    noise: float = NUGGET  # the nugget: a point's own variance, as a share of the field's
    between_floors: float | None = None  # the correlation of a place with the same one on another floor
    prior: Literal["mean", "zero"] = "mean"

    def fit(self, xy: Floats, levels: NDArray[np.floating[Any]], floor: ArrayLike = 0) -> Self:
        """`xy` is (points, 2) in metres, `levels` (points, monitors) with no gaps, `floor` any labels."""
        self.points_, self.levels_ = Cells.at(floor, xy), levels
        self.between_floors_ = (
            self._best_correlation() if self.between_floors is None else self.between_floors
        )
        return self

    def predict(self, xy: Floats, floor: ArrayLike = 0) -> Floats:
        """The levels at these positions, (positions, monitors), on floors that have fitted points."""
        return np.asarray(self.weights(Cells.at(floor, xy)) @ self.levels_, float)

    def weights(self, targets: Cells) -> sparse.csr_array:
        """(targets, fitted points). With the prior "mean", each row sums to 1."""
        return self._solved(_Neighbourhoods(self.points_, targets), self.between_floors_)

    def _best_correlation(self) -> float:
        """By leave-one-out error. It is 0 where the floors' coordinates do not line up."""
        _, floor, sizes = np.unique(self.points_.floor, return_inverse=True, return_counts=True)
        tried = np.flatnonzero(sizes[floor] > 1)
        if len(sizes) < 2 or not len(tried):
            return 0.0
        tried = tried[:: -(-len(tried) // KRIGING_TRIALS)]
        around = _Neighbourhoods(self.points_, self.points_.take(tried), leaving_out=tried)

        def error(correlation: float) -> float:
            return float(
                np.square(self._solved(around, correlation) @ self.levels_ - self.levels_[tried]).sum()
            )

        return min(FLOOR_CORRELATIONS, key=error)

    def _solved(self, around: "_Neighbourhoods", between_floors: float) -> sparse.csr_array:
        covariance = np.exp(-around.metres / self.length_m) * np.where(around.same_floor, 1, between_floors)
        size = around.points.shape[1]
        noise = np.where(around.usable, self.noise, _UNUSABLE_NOISE)[:, None] * np.eye(size)
        towards = np.stack([covariance[:, 1:, 0], around.same_floor[:, 1:, 0]], axis=2)
        weights, mean = np.moveaxis(np.linalg.solve(covariance[:, 1:, 1:] + noise, towards), 2, 0)
        if self.prior == "mean":
            weights = weights + mean * ((1 - weights.sum(axis=1)) / mean.sum(axis=1))[:, None]
        entries = (
            weights.astype(np.float32).ravel(),
            around.points.ravel(),
            np.arange(len(weights) + 1) * size,
        )
        return sparse.csr_array(entries, (len(weights), len(self.points_)))


class _Neighbourhoods:
    """The points around each target, on its floor and on others, with all the distances among them."""

    def __init__(self, known: Cells, targets: Cells, leaving_out: Ints | None = None) -> None:
        """`leaving_out` has for each target a point that must not be used."""
        points, goals = known.points(), targets.points(known.floor)
        distance, on_floor = nearest(points, goals, range(1, min(KRIGING_NEIGHBOURS, len(points)) + 1))
        off_floor = np.zeros((len(goals), KRIGING_OFF_FLOOR), np.int64)
        found = np.zeros(off_floor.shape, bool)
        for floor in np.unique(targets.floor):
            others, own = np.flatnonzero(known.floor != floor), targets.floor == floor
            if count := min(KRIGING_OFF_FLOOR, len(others)):
                closest = nearest(known.xy[others], targets.xy[own], range(1, count + 1))[1]
                off_floor[own, :count], found[own, :count] = others[closest], True
        some = found.any(axis=0)
        self.points = np.hstack([on_floor, off_floor[:, some]])
        self.usable = np.hstack([distance < FLOORS_APART_M, found[:, some]])
        if leaving_out is not None:
            self.usable &= self.points != leaving_out[:, None]
        around = np.concatenate([goals[:, None], points[self.points]], axis=1)
        x, y, height = (around[:, :, None, axis] - around[:, None, :, axis] for axis in range(3))
        self.metres, self.same_floor = np.sqrt(x * x + y * y), height == 0
