"""Interpolators from positions to levels, in scikit-learn's style."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.linalg import solve
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Ints, Mask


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


@dataclass
class GaussianProcess:
    """The posterior mean under an exponential kernel, for every monitor at once.

    Far from the survey it tends to `prior`: to "zero", which is silence and suits a site where each monitor
    covers a small part, or to each monitor's "mean", which suits one where all hear nearly everything.
    """

    length_m: float = 15.0
    prior: Literal["zero", "mean"] = "zero"
    noise: float = 0.3  # the variance of a point's own fading and device, as a share of the field's
    between_floors: float = 0.2  # the correlation of the field with that of another floor

    def fit(self, xy: Floats, levels: Floats, floor: Ints | None = None) -> Self:
        """`floor` numbers each point's floor; `predict` is for floor 0, and the others only lend evidence."""
        floor = np.zeros(len(xy), np.int64) if floor is None else floor
        self.xy_ = xy
        self.own_floor_: Mask = floor == 0
        means = {number: levels[floor == number].mean(axis=0) for number in np.unique(floor)}
        prior = np.array([means[number] for number in floor]) * (self.prior == "mean")
        self.prior_: Floats = prior[self.own_floor_][0]
        covariance = self._kernel(xy) * np.where(floor[:, None] == floor, 1, self.between_floors)
        self.weights_ = solve(covariance + self.noise * np.eye(len(xy)), levels - prior, assume_a="pos")
        return self

    def predict(self, xy: Floats) -> Floats:
        covariance = self._kernel(xy) * np.where(self.own_floor_, 1, self.between_floors)
        return np.asarray(self.prior_ + covariance @ self.weights_)

    def _kernel(self, xy: Floats) -> Floats:
        return np.asarray(np.exp(-cdist(xy, self.xy_) / self.length_m))
