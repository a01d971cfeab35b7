"""The two classic baselines' searches. They need no scikit-learn, whose 70 MB a server is thus spared."""

from abc import ABC, abstractmethod
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Ints, Levels
from roomprint.science.data.ternary import DELTA_DB, agreements, raw_vectors
from roomprint.science.spatial.neighbours import mean_squared_distances, smallest

_BLOCK_DISTANCES: Final = 20_000_000  # 80 MB of distances at a time


class NeighbourSearch(ABC):
    """Finds the training rows that are nearest to a fingerprint."""

    n_neighbors: int

    def fit_levels(self, rssi: Levels, numbers: Ints) -> Self:
        """Keep the training rows, from our own arrays. `numbers` are their classes, from 0."""
        self.rssi_, self.labels_ = rssi, numbers
        return self

    def nearest(self, rssi: Levels) -> Ints:
        """Indices into `rssi_`, (queries, n_neighbors), nearest first."""
        step = max(1, _BLOCK_DISTANCES // len(self.rssi_))
        blocks = (self._distances(rssi[start : start + step]) for start in range(0, len(rssi), step))
        return np.concatenate([smallest(distances, self.n_neighbors).index for distances in blocks])

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments. What was fitted has a name that ends in an underscore."""
        return {name: value for name, value in sorted(vars(self).items()) if not name.endswith("_")}

    @abstractmethod
    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        """Anything that orders the training rows as their distance does, (queries, training rows)."""


class RawSearch(NeighbourSearch):
    """By Euclidean distance between raw vectors, over the monitors listening in both."""

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        # Measured from the floor, most levels are 0, and float32 keeps the squares exact enough.
        floor = raw_vectors(-np.inf)
        a, b = (raw_vectors(levels) - floor for levels in (queries, self.rssi_))
        return np.asarray(mean_squared_distances(a, b), np.float32)


class FreeLocSearch(NeighbourSearch):
    """By the FreeLoc distance between ternary vectors."""

    def __init__(self, n_neighbors: int = 5, delta: float = DELTA_DB) -> None:
        self.n_neighbors = n_neighbors
        self.delta = delta

    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        return -agreements(queries, self.rssi_, self.delta)
