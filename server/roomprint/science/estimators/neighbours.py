"""The two classic baselines, as scikit-learn classifiers."""

from abc import ABC, abstractmethod
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from roomprint.science.data.fingerprints import Floats, Ints, Levels, listening
from roomprint.science.data.ternary import DELTA_DB, agreements, raw_vectors

_BLOCK_DISTANCES: Final = 20_000_000  # 80 MB of distances at a time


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
        count = min(self.n_neighbors, len(self.rssi_))
        step = max(1, _BLOCK_DISTANCES // len(self.rssi_))
        found = []
        for start in range(0, len(queries), step):
            distances = self._distances(queries[start : start + step])
            nearest = np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
            order = np.argsort(np.take_along_axis(distances, nearest, axis=1), axis=1, kind="stable")
            found.append(np.take_along_axis(nearest, order, axis=1))
        return np.concatenate(found)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the vote, (queries, classes). The nearer neighbour breaks a tie."""
        nearest = self.neighbours(X)
        weights = 1 + 1e-4 * 0.5 ** np.arange(nearest.shape[1])
        votes = np.zeros((len(nearest), len(self.classes_)))
        np.add.at(votes, (np.arange(len(nearest))[:, None], self.labels_[nearest]), weights / weights.sum())
        return votes

    def predict(self, X: ArrayLike) -> NDArray[Any]:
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
        a, b = (np.nan_to_num(raw_vectors(levels) - floor) for levels in (queries, self.rssi_))
        in_a, in_b = (listening(levels).astype(np.float32) for levels in (queries, self.rssi_))
        squares = a**2 @ in_b.T + in_a @ (b**2).T - 2 * a @ b.T
        shared = in_a @ in_b.T
        return np.asarray(np.divide(squares, shared, out=np.full_like(squares, np.inf), where=shared > 0))


class FreeLocKNN(NeighbourClassifier):
    """Nearest neighbours by the FreeLoc distance between ternary vectors, which ignores transmit power."""

    def __init__(self, n_neighbors: int = 5, delta: float = DELTA_DB) -> None:
        self.n_neighbors = n_neighbors
        self.delta = delta

    def _distances(self, queries: Levels) -> NDArray[np.float32]:
        return -agreements(queries, self.rssi_, self.delta)
