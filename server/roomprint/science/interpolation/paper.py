"""The experiments of the paper that proposed DimRed and DimRedClust, on UJIIndoorLoc.

Each floor stands alone, not heard is -110 dBm, a 10 x 10 grid of virtual points covers its bounding box, and
the nearest neighbour locates. The paper has no row without interpolation, and does not say if it averages
a point's rows; here there is one, and both are tried.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Final, Literal

import numpy as np

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation.densifying import densify
from roomprint.science.interpolation.interpolator import paper_model
from roomprint.science.interpolation.options import DensifyOptions, Method
from roomprint.science.interpolation.points import SILENCE_DBM, ReferencePoints, strengths
from roomprint.science.progress import Progress, part_of, silent
from roomprint.science.spatial.neighbours import mean_squared_distances, smallest
from roomprint_shared.errors import BadInputError

Parameter = Literal["components", "clusters", "neighbours"]

GRID: Final = 10
CLUSTERED: Final[tuple[Method, ...]] = ("pca-kmeans-idw", "tsvd-kmeans-idw")
# "auto" is this project's own `densify`, for comparison.
COMPARED: Final[tuple[Method, ...]] = ("none", "idw", "pca-idw", "tsvd-idw", *CLUSTERED, "auto")
BOXED_FLOORS: Final = ("b0f2", "b1f0", "b2f0")  # those of the paper's box plots; it sweeps on the first
SWEEPS: Final[dict[Parameter, tuple[int, ...]]] = {
    "components": (5, 10, 20, 35, 50, 75, 100),
    "clusters": (1, 2, 4, 6, 8, 10, 12),
    "neighbours": (1, 2, 3, 5, 7, 10, 15, 20),
}

# What the paper's text reports: the 75th percentile in metres, and the overall gain over IDW.
PAPER_P75_M: Final[dict[Method, dict[str, float]]] = {
    "idw": {"b0f2": 14.3882, "b1f0": 31.6506, "b2f0": 24.1827},
    "pca-idw": {"b0f2": 12.7461, "b1f0": 29.7646, "b2f0": 18.5572},
    "pca-kmeans-idw": {"b0f2": 11.0563, "b1f0": 27.9245, "b2f0": 13.7196},
}
PAPER_GAINS: Final[dict[Method, float]] = {
    "pca-idw": 0.0567,
    "tsvd-idw": 0.0567,
    "pca-kmeans-idw": 0.1551,
    "tsvd-kmeans-idw": 0.1626,
}


@dataclass(frozen=True, eq=False)
class Reproduction:
    """Keys begin with whether each point's rows were averaged."""

    floors: list[str]
    offsets: dict[tuple[bool, Method, str], Floats]  # estimate less truth, (queries, 2), by method and floor
    sweeps: dict[tuple[bool, Method, Parameter], list[float]]  # mean error at each value of SWEEPS

    @property
    def boxed_floors(self) -> list[str]:
        """The floors of the paper's box plots or, in other data, the first three."""
        return [floor for floor in BOXED_FLOORS if floor in self.floors] or self.floors[:3]

    def offsets_of(self, averaged: bool, method: Method, floor: str | None = None) -> Floats:
        """Estimate less truth in metres, (queries, 2), of one floor's queries or of all."""
        return np.vstack(
            [self.offsets[averaged, method, name] for name in self.floors if floor in (None, name)]
        )

    def errors(self, averaged: bool, method: Method, floor: str | None = None) -> Floats:
        """In metres, of one floor's queries or of all."""
        return np.asarray(np.linalg.norm(self.offsets_of(averaged, method, floor), axis=1))

    def table(self) -> Iterator[tuple[bool, str, Method, float, float, float, float]]:
        """Averaged, floor or "all", method; RMSE of easting and of northing, mean and 75th percentile."""
        for averaged, floor, method in product((True, False), (*self.floors, None), COMPARED):
            east, north = np.sqrt((self.offsets_of(averaged, method, floor) ** 2).mean(axis=0)).tolist()
            errors = self.errors(averaged, method, floor)
            name = "all" if floor is None else floor
            yield averaged, name, method, east, north, float(errors.mean()), float(np.percentile(errors, 75))


def reproduce(training: Survey, validation: Survey, progress: Progress = silent) -> Reproduction:
    """Run the comparison of methods and the parameter sweeps on every floor that both sets have."""
    training, validation = (survey.take(survey.has_position) for survey in (training, validation))
    validation = validation.with_monitors(training.monitors)
    floors = np.intersect1d(training.floor, validation.floor).tolist()
    if not floors:
        raise BadInputError("the training and validation sets share no floor with positions")
    densified = densify(training, progress=part_of(progress, 0, 0.15)).survey
    result = Reproduction(floors, {}, {})
    for done, (averaged, floor) in enumerate(product((True, False), floors)):
        progress("interpolating each floor", 0.15 + 0.5 * done / (2 * len(floors)))
        queries = validation.take(validation.floor == floor)
        for method in COMPARED:
            survey = densified if method == "auto" else training
            xy, levels = _references(survey.take(survey.floor == floor), averaged)
            result.offsets[averaged, method, floor] = _offsets(xy, levels, queries, method, DensifyOptions())
    swept = result.boxed_floors[0]
    queries = validation.take(validation.floor == swept)
    sweeps = list(product((True, False), CLUSTERED, SWEEPS))
    for done, (averaged, method, parameter) in enumerate(sweeps):
        progress("sweeping the parameters", 0.65 + 0.35 * done / len(sweeps))
        xy, levels = _references(training.take(training.floor == swept), averaged)
        settings = [DensifyOptions.model_validate({parameter: value}) for value in SWEEPS[parameter]]
        result.sweeps[averaged, method, parameter] = [
            float(np.linalg.norm(_offsets(xy, levels, queries, method, options), axis=1).mean())
            for options in settings
        ]
    return result


def _references(survey: Survey, averaged: bool) -> tuple[Floats, Floats]:
    if not averaged:
        return survey.xy, strengths(survey.rssi) + SILENCE_DBM
    points = ReferencePoints.of(survey, numbered(*survey.xy.T))
    return points.xy, points.strength + SILENCE_DBM


def _offsets(xy: Floats, levels: Floats, queries: Survey, method: Method, options: DensifyOptions) -> Floats:
    asked = strengths(queries.rssi) + SILENCE_DBM
    if method not in ("none", "auto"):
        model = paper_model(method, options).fit(xy, levels)
        axes = np.linspace(xy.min(axis=0), xy.max(axis=0), GRID).T
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        xy, levels = np.vstack([xy, grid]), np.vstack([model.reduced_, model.predict_reduced(grid)])
        asked = model.transform(asked)
    return np.asarray(xy[smallest(mean_squared_distances(asked, levels), 1).index[:, 0]] - queries.xy)
