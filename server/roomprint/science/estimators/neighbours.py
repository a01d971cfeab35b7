"""The two classic baselines, as scikit-learn classifiers."""

from abc import ABC, abstractmethod
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from roomprint.science.data.fingerprints import Floats, Ints, Levels
from roomprint.science.data.ternary import DELTA_DB, agreements, raw_vectors
from roomprint.science.spatial.neighbours import mean_squared_distances, smallest

_BLOCK_DISTANCES: Final = 20_000_000  # 80 MB of distances at a time


def tie_breaks(count: int) -> NDArray[np.float32]:
    """Tiny additions to the votes of so many neighbours, each greater than all the further ones together."""
    return np.asarray(1e-3 * 0.5 ** np.arange(count), np.float32)


class NeighbourClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A vote of the nearest fingerprints. `X` is in dBm: minus infinity is not heard, NaN not listening."""

    n_neighbors: int

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`X` is (fingerprints, monitors); `y` has a label per fingerprint."""
        self.rssi_, labels = validate_data(self, X, y, dtype=np.float32, ensure_all_finite=False)
        self.classes_, self.labels_ = np.unique(labels, return_inverse=True)
        return self

    def neighbours(self, X: ArrayLike) -> Ints:
        """The nearest training rows, (queries, n_neighbors), nearest first."""
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=np.float32, ensure_all_finite=False, reset=False)
        step = max(1, _BLOCK_DISTANCES // len(self.rssi_))
        blocks = (self._distances(queries[start : start + step]) for start in range(0, len(queries), step))
        return np.concatenate([smallest(distances, self.n_neighbors).index for distances in blocks])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the vote, (queries, classes). The nearer neighbour breaks a tie."""
        nearest = self.neighbours(X)
        weights = 1 + tie_breaks(nearest.shape[1]).astype(float)
        votes = np.zeros((len(nearest), len(self.classes_)))
        np.add.at(votes, (np.arange(len(nearest))[:, None], self.labels_[nearest]), weights / weights.sum())
        return votes

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with most votes, (queries,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @abstractmethod
    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        """Anything that orders the training rows as their distance does, (queries, training rows)."""


class RawKNN(NeighbourClassifier):
    """Nearest neighbours by Euclidean distance between raw vectors, over the monitors listening in both."""

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        # Measured from the floor, most levels are 0, and float32 keeps the squares exact enough.
        floor = raw_vectors(-np.inf)
        a, b = (raw_vectors(levels) - floor for levels in (queries, self.rssi_))
        return np.asarray(mean_squared_distances(a, b), np.float32)


class FreeLocKNN(NeighbourClassifier):
    """Nearest neighbours by the FreeLoc distance between ternary vectors, which ignores transmit power."""

    def __init__(self, n_neighbors: int = 5, delta: float = DELTA_DB) -> None:
        self.n_neighbors = n_neighbors
        self.delta = delta

    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        return -agreements(queries, self.rssi_, self.delta)
