"""A method with its settings, and the virtual points that it makes on a floor."""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
from scipy.spatial import KDTree

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.grouping import numbered
from roomprint.science.interpolation.methods import IDW, GaussianProcess
from roomprint.science.interpolation.options import DensifyOptions, Method
from roomprint.science.interpolation.points import ReferencePoints

FAINTEST_DB: Final = 3.0  # a mean this close to silence is a rare stray frame, and is written as not heard
LENGTHS_M: Final = (15.0, 5.0)  # about a wing, and about a room
MAX_LENDERS: Final = 300  # points of other floors in a Gaussian process, whose cost is cubic
_REDUCTIONS: Final[dict[str, Literal["pca", "tsvd"]]] = {"pca": "pca", "tsvd": "tsvd"}


@dataclass(frozen=True)
class CandidateMethod:
    method: Method
    model: IDW | GaussianProcess

    @property
    def settings(self) -> str:
        model = self.model
        if isinstance(model, GaussianProcess):
            return f"length {model.length_m:g} m, prior {model.prior}"
        reduced = f", p {model.components}" if model.reduction else ""
        clustered = f", c {model.clusters}" if "kmeans" in self.method else ""
        return f"n {model.neighbours}, alpha {model.power:g}{reduced}{clustered}"

    def strengths_at(self, points: ReferencePoints, floor: str, xy: Floats) -> Floats:
        own = points.floor == floor
        heard = points.strength[own].any(axis=0)
        if isinstance(self.model, GaussianProcess):
            distance = np.where(own, np.inf, KDTree(points.xy[own]).query(points.xy)[0])
            lenders = np.argsort(distance, kind="stable")[:MAX_LENDERS]
            used = points.take(
                np.r_[np.flatnonzero(own), lenders[distance[lenders] < 2 * self.model.length_m]]
            )
            floors = np.where(used.floor == floor, 0, 1 + numbered(used.floor))
            self.model.fit(used.xy, used.strength[:, heard], floors)
        else:
            self.model.fit(points.xy[own], points.strength[own][:, heard])
        strength = np.zeros((len(xy), len(heard)))
        strength[:, heard] = self.model.predict(xy)
        loudest = points.strength[own].max(axis=0)
        return np.where(strength < FAINTEST_DB, 0, np.minimum(strength, loudest))


def paper_model(method: Method, options: DensifyOptions) -> IDW:
    """The interpolator of one of the paper's five methods."""
    return IDW(
        options.neighbours,
        options.power,
        _REDUCTIONS.get(method.split("-")[0]),
        options.components,
        options.clusters if "kmeans" in method else 1,
        options.seed,
    )


def candidates(method: Method, options: DensifyOptions, points: ReferencePoints) -> list[CandidateMethod]:
    """What is tried, the most trusted first. "auto" omits TSVD and plain PCA, which repeat the others."""
    lengths = (options.length_m,) if options.length_m else LENGTHS_M
    priors: tuple[Literal["zero", "mean"], ...] = ("zero", "mean")
    if (points.strength[:, points.strength.any(axis=0)] > 0).mean() > 0.5:  # silence is the exception here
        priors = priors[::-1]
    processes = [
        CandidateMethod("gp", GaussianProcess(length, prior)) for length in lengths for prior in priors
    ]
    if method == "gp":
        return processes
    if method == "auto":
        return [
            *processes,
            *candidates("idw", options, points),
            *candidates("pca-kmeans-idw", options, points),
        ]
    return [CandidateMethod(method, paper_model(method, options))]
