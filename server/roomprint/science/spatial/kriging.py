"""A Gaussian process over the floor, solved among each place's neighbours so that it scales linearly."""

from dataclasses import dataclass
from itertools import product
from typing import Final

import numpy as np
from scipy import sparse

from roomprint.science.data.fingerprints import Floats, Ints, Levels
from roomprint.science.spatial.cells import FLOORS_APART_M, Cells, nearest

ON_FLOOR: Final = 16  # neighbours
OFF_FLOOR: Final = 10
_TRIAL_CELLS: Final = 200


@dataclass(frozen=True)
class Kernel:
    length_m: float  # over which levels stay alike
    nugget: float  # a cell's own noise, as a share of the variance over the floor
    across_floors: float  # the correlation between a place and the same one on another floor


class Neighbourhoods:
    """The measured cells around each target, from which its levels are predicted."""

    def __init__(self, measured: Cells, targets: Cells, leaving_out: Ints | None = None) -> None:
        """`leaving_out` has for each target a measured cell that must not be used."""
        self._count = len(measured)
        points, goals = measured.points(), targets.points(measured.floor)
        distance, on_floor = nearest(points, goals, range(1, min(ON_FLOOR, len(points)) + 1))
        off_floor = np.zeros((len(goals), OFF_FLOOR), np.int64)
        found = np.zeros(off_floor.shape, bool)
        for floor in np.unique(targets.floor):
            others, own = np.flatnonzero(measured.floor != floor), targets.floor == floor
            if count := min(OFF_FLOOR, len(others)):
                closest = nearest(measured.xy[others], targets.xy[own], range(1, count + 1))[1]
                off_floor[own, :count], found[own, :count] = others[closest], True
        some = found.any(axis=0)
        self._cells = np.hstack([on_floor, off_floor[:, some]])
        self._usable = np.hstack([distance < FLOORS_APART_M, found[:, some]])
        if leaving_out is not None:
            self._usable &= self._cells != leaving_out[:, None]
        around = np.concatenate([goals[:, None], points[self._cells]], axis=1)
        x, y, height = (around[:, :, None, axis] - around[:, None, :, axis] for axis in range(3))
        self._metres, self._same_floor = np.hypot(x, y), height == 0

    def weights(self, kernel: Kernel) -> sparse.csr_array:
        """(targets, measured cells). Each row sums to 1, so where no neighbour hears, neither does it."""
        scaled = np.sqrt(3) * self._metres / kernel.length_m
        matern = (1 + scaled) * np.exp(-scaled)
        covariance = (matern + 1) * np.where(self._same_floor, 1, kernel.across_floors)
        size = self._cells.shape[1]
        noise = np.where(self._usable, kernel.nugget, 1e9)[:, None] * np.eye(size)
        towards = np.stack([covariance[:, 1:, 0], self._same_floor[:, 1:, 0]], axis=2)
        simple, mean = np.moveaxis(np.linalg.solve(covariance[:, 1:, 1:] + noise, towards), 2, 0)
        weights = simple + mean * ((1 - simple.sum(axis=1)) / mean.sum(axis=1))[:, None]
        starts = np.arange(len(weights) + 1) * size
        return sparse.csr_array(
            (weights.astype(np.float32).ravel(), self._cells.ravel(), starts), (len(weights), self._count)
        )


def fitted_kernel(measured: Cells, levels: Levels) -> Kernel:
    """The kernel that best predicts the levels of a cell from those of the others."""
    spacing = measured.spacing_m()
    tried = np.flatnonzero(np.unique(measured.floor, return_counts=True)[1][_floor_numbers(measured)] > 3)
    if not len(tried):
        return Kernel(2 * spacing, 0.01, 0.0)
    tried = tried[:: -(-len(tried) // _TRIAL_CELLS)]
    around = Neighbourhoods(measured, measured.take(tried), leaving_out=tried)

    def error(kernel: Kernel) -> float:
        return float(np.square(around.weights(kernel) @ levels - levels[tried]).mean())

    shapes = product((2, 4, 8), (0.01, 0.03, 0.1, 0.3))
    best = min((Kernel(length * spacing, nugget, 0.0) for length, nugget in shapes), key=error)
    shares = (0.0, 0.4, 0.7) if len(set(measured.floor.tolist())) > 1 else (0.0,)
    return min((Kernel(best.length_m, best.nugget, share) for share in shares), key=error)


def nearest_on_floor(measured: Cells, targets: Cells, count: int) -> tuple[Ints, Floats]:
    """Each target's nearest measured cells, and weights that fall with the square of the distance."""
    ranks = range(1, min(count, len(measured)) + 1)
    distance, cells = nearest(measured.points(), targets.points(measured.floor), ranks)
    weights = 1 / (distance**2 + 0.01)
    return cells, weights / weights.sum(axis=1, keepdims=True)


def _floor_numbers(cells: Cells) -> Ints:
    return np.unique(cells.floor, return_inverse=True)[1]
