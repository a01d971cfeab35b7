"""Inverse distance weighting and its two variants from the paper, in scikit-learn's style."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Ints


@dataclass
class IDW:
    """Inverse distance weighting, with the paper's two additions.

    With `reduction` it is DimRed: the levels are interpolated as their first `components`. With `clusters`
    as well it is DimRedClust: a position draws only on the cluster whose centroid is nearest.

    >>> IDW().fit(np.array([[0.0, 0], [3, 0]]), np.array([[10.0], [20]])).predict(np.array([[1.0, 0]]))
    array([[12.]])
    """

    neighbours: int = 10
    power: float = 2.0
    reduction: Literal["pca", "tsvd"] | None = None
    components: int = 100
    clusters: int = 1
    seed: int = 0

    def fit(self, xy: Floats, levels: Floats) -> Self:
        """`xy` is (points, 2) and `levels` is (points, monitors), with no gaps."""
        self.xy_ = xy
        # Centring is all that sets PCA apart from a truncated SVD.
        self.mean_ = levels.mean(axis=0) if self.reduction == "pca" else np.zeros(levels.shape[1])
        self.axes_: Floats | None = None
        if self.reduction:
            self.axes_ = np.linalg.svd(levels - self.mean_, full_matrices=False)[2][: self.components]
        self.reduced_ = self.transform(levels)
        self.centroids_ = self._centroids(xy)
        self.cluster_ = self._cluster_of(xy)
        return self

    def transform(self, levels: Floats) -> Floats:
        """Levels as components, in which the paper also matches queries."""
        return levels if self.axes_ is None else (levels - self.mean_) @ self.axes_.T

    def predict(self, xy: Floats) -> Floats:
        """The levels at these positions, (positions, monitors)."""
        reduced = self.predict_reduced(xy)
        return reduced if self.axes_ is None else reduced @ self.axes_ + self.mean_

    def predict_reduced(self, xy: Floats) -> Floats:
        """The components at these positions, (positions, components)."""
        weights = np.zeros((len(xy), len(self.xy_)))
        cluster = self._cluster_of(xy)
        for number in np.unique(cluster):
            asked, members = np.flatnonzero(cluster == number), np.flatnonzero(self.cluster_ == number)
            ranks = list(range(1, min(self.neighbours, len(members)) + 1))
            distance, nearest = KDTree(self.xy_[members]).query(xy[asked], k=ranks)
            weights[asked[:, None], members[nearest]] = np.maximum(distance, 1e-6) ** -self.power
        return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ self.reduced_)

    def _centroids(self, xy: Floats) -> Floats:
        count = min(self.clusters, len(np.unique(xy, axis=0)))
        if count == 1:
            return np.asarray(xy.mean(axis=0, keepdims=True))
        from sklearn.cluster import KMeans

        return np.asarray(KMeans(count, n_init=3, random_state=self.seed).fit(xy).cluster_centers_)

    def _cluster_of(self, xy: Floats) -> Ints:
        return np.asarray(cdist(xy, self.centroids_).argmin(axis=1))
