"""The two classic baselines, as scikit-learn classifiers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, any_heard, heard
from roomprint.science.estimators.classifying import FingerprintClassifier
from roomprint.science.estimators.neighbour_search import FreeLocSearch, NeighbourSearch, RawSearch
from roomprint.science.spatial.neighbours import tie_breaks
from roomprint_shared.errors import BadInputError


class NeighbourClassifier(FingerprintClassifier, NeighbourSearch):
    """A vote of the nearest fingerprints, in which the nearer neighbour breaks a tie."""

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """`X` is (fingerprints, monitors); `y` has a label per fingerprint. Rows of silence have no vote."""
        if self.n_neighbors < 1:
            raise BadInputError(f"n_neighbors must be at least 1, and not {self.n_neighbors}")
        rssi, numbers = self._training_set(X, y)
        if not (usable := any_heard(rssi)).any():
            raise BadInputError("X has no fingerprint that a monitor heard")
        self.rows_ = np.flatnonzero(usable)
        return self.fit_levels(rssi[usable], numbers[usable])

    def neighbours(self, X: Any) -> Ints:
        """The nearest training rows, (queries, n_neighbors), nearest first."""
        nearest = self.nearest(self._queries(X))
        return np.asarray(self.rows_[nearest])

    def _chances(self, rssi: Levels) -> tuple[Floats, Mask]:
        nearest = self.nearest(rssi)
        weights = 1 + tie_breaks(nearest.shape[1]).astype(float)
        votes = np.zeros((len(nearest), len(self.classes_)))
        np.add.at(votes, (np.arange(len(nearest))[:, None], self.labels_[nearest]), weights / weights.sum())
        return votes, any_heard(rssi[:, heard(self.rssi_).any(axis=0)])


class RawKNN(NeighbourClassifier, RawSearch):
    """Nearest neighbours by Euclidean distance between raw vectors, over the monitors listening in both."""


class FreeLocKNN(NeighbourClassifier, FreeLocSearch):
    """Nearest neighbours by the FreeLoc distance between ternary vectors, which ignores transmit power."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's test data has two features, which make a ternary vector of one entry.
        tags.classifier_tags.poor_score = True
        return tags
