"""A method with its settings, and the levels that it gives virtual points."""

from dataclasses import dataclass
from typing import Final, Literal, Self

import numpy as np

from roomprint.science.data.fingerprints import Floats
from roomprint.science.interpolation.methods import IDW
from roomprint.science.interpolation.options import DensifyOptions, Method
from roomprint.science.interpolation.points import ReferencePoints
from roomprint.science.spatial.kriging import GaussianProcess

FAINTEST_DB: Final = 3.0  # a mean this close to silence is a rare stray frame, and is written as not heard
# These levels have silences averaged in, so they are noisier and less smooth than those of a map's field.
LENGTH_M: Final = 15.0  # about a wing
NOISE: Final = 0.3  # the variance of a point's own fading and device, as a share of the field's
BETWEEN_FLOORS: Final = 0.2  # low, since a ceiling silences many monitors
_REDUCTIONS: Final[dict[str, Literal["pca", "tsvd"]]] = {"pca": "pca", "tsvd": "tsvd"}


@dataclass(frozen=True, eq=False)
class Interpolator:
    """One method, applied to some reference points."""

    points: ReferencePoints
    model: IDW | GaussianProcess

    @classmethod
    def of(cls, points: ReferencePoints, method: Method, options: DensifyOptions) -> Self:
        """The Gaussian process is fitted here to all floors at once; the paper's methods, floor by floor."""
        if method == "gp":
            # Where each monitor covers a small part of the site, its level fades away from the survey.
            silent = (points.strength[:, points.strength.any(axis=0)] == 0).mean() > 0.5
            process = GaussianProcess(
                options.length_m or LENGTH_M, NOISE, BETWEEN_FLOORS, "zero" if silent else "mean"
            )
            return cls(points, process.fit(points.xy, points.strength, points.floor))
        return cls(points, paper_model(method, options))

    @property
    def settings(self) -> str:
        """The model's parameters in a few words, with the paper's letters."""
        model = self.model
        if isinstance(model, GaussianProcess):
            return f"length {model.length_m:g} m, prior {model.prior}"
        reduced = f", p {model.components}" if model.reduction else ""
        clustered = f", c {model.clusters}" if model.clusters > 1 else ""
        return f"n {model.neighbours}, alpha {model.power:g}{reduced}{clustered}"

    def strengths_at(self, floor: str, xy: Floats) -> Floats:
        """In dB above silence, (positions, monitors), and no louder than the floor's survey."""
        own = self.points.take(self.points.floor == floor)
        if isinstance(self.model, GaussianProcess):
            strength = self.model.predict(xy, floor)
        else:
            heard, strength = own.strength.any(axis=0), np.zeros((len(xy), own.strength.shape[1]))
            strength[:, heard] = self.model.fit(own.xy, own.strength[:, heard]).predict(xy)
        return np.where(strength < FAINTEST_DB, 0, np.minimum(strength, own.strength.max(axis=0)))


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
