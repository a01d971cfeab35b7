"""The two classic baselines, as scikit-learn classifiers."""

from abc import abstractmethod
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, any_heard, heard
from roomprint.science.data.ternary import DELTA_DB, agreements, raw_vectors
from roomprint.science.estimators.classifying import FingerprintClassifier
from roomprint.science.spatial.neighbours import mean_squared_distances, smallest, tie_breaks
from roomprint_shared.errors import BadInputError

_BLOCK_DISTANCES: Final = 20_000_000  # 80 MB of distances at a time


class NeighbourClassifier(FingerprintClassifier):
    """A vote of the nearest fingerprints, in which the nearer neighbour breaks a tie."""

    n_neighbors: int

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """`X` is (fingerprints, monitors); `y` has a label per fingerprint. Rows of silence have no vote."""
        if self.n_neighbors < 1:
            raise BadInputError(f"n_neighbors must be at least 1, and not {self.n_neighbors}")
        rssi, numbers = self._training_set(X, y)
        if not (usable := any_heard(rssi)).any():
            raise BadInputError("X has no fingerprint that a monitor heard")
        self.rows_ = np.flatnonzero(usable)
        return self.fit_levels(rssi[usable], numbers[usable])

    def fit_levels(self, rssi: Levels, numbers: Ints) -> Self:
        """Enough of `fit` for `nearest`, from our own arrays. `numbers` are the rows' classes, from 0."""
        self.rssi_, self.labels_ = rssi, numbers
        return self

    def neighbours(self, X: Any) -> Ints:
        """The nearest training rows, (queries, n_neighbors), nearest first."""
        nearest = self.nearest(self._queries(X))
        return np.asarray(self.rows_[nearest])

    def nearest(self, rssi: Levels) -> Ints:
        """As `neighbours`, for our own arrays, as indices into `rssi_`."""
        step = max(1, _BLOCK_DISTANCES // len(self.rssi_))
        blocks = (self._distances(rssi[start : start + step]) for start in range(0, len(rssi), step))
        return np.concatenate([smallest(distances, self.n_neighbors).index for distances in blocks])

    def _chances(self, rssi: Levels) -> tuple[Floats, Mask]:
        nearest = self.nearest(rssi)
        weights = 1 + tie_breaks(nearest.shape[1]).astype(float)
        votes = np.zeros((len(nearest), len(self.classes_)))
        np.add.at(votes, (np.arange(len(nearest))[:, None], self.labels_[nearest]), weights / weights.sum())
        return votes, any_heard(rssi[:, heard(self.rssi_).any(axis=0)])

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's test data has two features, which make a ternary vector of one entry.
        tags.classifier_tags.poor_score = True
        return tags
