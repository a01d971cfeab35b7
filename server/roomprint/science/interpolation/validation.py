"""Try a method on points that it has not seen."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, listening
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation.ground import walkable
from roomprint.science.interpolation.interpolator import Interpolator
from roomprint.science.interpolation.options import DensifyOptions, Method
from roomprint.science.interpolation.points import ReferencePoints, strengths
from roomprint.science.model_selection import FOLDS
from roomprint.science.progress import Progress
from roomprint.science.spatial.neighbours import mean_squared_distances, smallest

TEST_ROWS: Final = 3000  # enough to rank the methods; further rows of the same points add little
FEWEST_POINTS: Final = 4  # on a floor: with one held out, three are left to span some ground


def held_out_errors(
    survey: Survey,
    point: Ints,
    points: ReferencePoints,
    method: Method,
    layout: Layout,
    options: DensifyOptions,
    progress: Progress,
) -> Floats:
    """Mean 1-NN error in metres, (2, tested points): without interpolation, and with it.

    Virtual points and their ground are made anew for each fold, from the points that are left.
    """
    random = np.random.default_rng(options.seed)
    floors, floor_of, sizes = np.unique(points.floor, return_inverse=True, return_counts=True)
    fold_of = np.argsort(np.lexsort((random.random(len(points)), floor_of))) % FOLDS
    rows = random.permutation(np.flatnonzero(sizes[floor_of][point] >= FEWEST_POINTS))[:TEST_ROWS]
    totals = np.zeros((2, len(points)))
    for fold in range(FOLDS):
        progress("trying interpolation on held-out points", fold / FOLDS)
        if not (fold_of[point[rows]] == fold).any():
            continue
        kept = points.take(fold_of != fold)
        interpolator = Interpolator.of(kept, method, options)
        for floor in floors:
            test = rows[(fold_of[point[rows]] == fold) & (survey.floor[rows] == floor)]
            if not len(test):
                continue
            own = kept.take(kept.floor == floor)
            virtual_xy = walkable(kept, floor, layout, options.spacing_m)[0]
            dense = (
                np.r_[own.xy, virtual_xy],
                np.r_[own.strength, interpolator.strengths_at(floor, virtual_xy)],
            )
            maps = [(own.xy, own.strength), dense]
            for total, (xy, strength) in zip(totals, maps, strict=True):
                error = np.linalg.norm(xy[_nearest(survey.rssi[test], strength)] - survey.xy[test], axis=1)
                np.add.at(total, point[test], error)
    counts = np.bincount(point[rows], minlength=len(points))
    return np.asarray(totals[:, counts > 0] / counts[counts > 0])


def _nearest(rssi: Levels, strength: Floats) -> Ints:
    """The Euclidean nearest neighbour, over the monitors that were listening."""
    used = strength.any(axis=0)
    rssi, strength = rssi[:, used], strength[:, used]
    asked = np.where(listening(rssi), strengths(rssi), np.nan)
    return smallest(mean_squared_distances(asked, strength), 1).index[:, 0]
