"""The error to expect between surveyed points, from the error at points that were held out.

A held-out point of a grid is a whole step from the nearest training point, while a device in use is 0.38
steps from one on average. Where the points lie at random, the two gaps are about equal.
"""

from typing import Final

import numpy as np
from scipy.spatial import Delaunay, KDTree

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.grouping import numbered, points
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation.ground import gap_m
from roomprint.science.model_selection import Folds

# The error grows as this power of the gap. Fitted to six recorded sites; without any one, it is 0.17 to 0.47.
GAP_EXPONENT: Final = 0.3
LEAST_GAP_RATIO: Final = 0.38  # that of a square grid; no recording has a smaller one to go by
LONGEST_SIDE: Final = 3.0  # times the usual gap; a larger triangle spans a courtyard or two buildings
_IN_TRIANGLE: Final = np.random.default_rng(0).dirichlet(np.ones(3), 32)  # evenly spread, as corner weights


def gap_factor(rows: Survey, folds: Folds) -> float:
    """The mean error in use, as a share of that of these folds. It is 1 unless they hold out points."""
    if folds.unit != "point":
        return 1.0
    tested = folds.judged & rows.has_position
    point, floor = points(rows), numbered(rows.floor)
    centres = np.column_stack([np.bincount(point, axis) / np.bincount(point) for axis in rows.xy.T])
    in_test_m = in_use_m = 0.0
    for each in np.unique(floor[tested]):
        own = (floor == each) & rows.has_position
        mean_m = _mean_gap_m(centres[np.unique(point[own])])
        for index, train in enumerate(folds.train):
            known, asked = np.unique(point[own & train]), point[own & tested & (folds.fold == index)]
            if mean_m and len(known):
                in_test_m += float(np.sum(KDTree(centres[known]).query(centres[asked])[0]))
                in_use_m += mean_m * len(asked)
    ratio = np.clip(in_use_m / in_test_m, LEAST_GAP_RATIO, 1) if in_test_m else 1
    return float(ratio**GAP_EXPONENT)


def _mean_gap_m(xy: Floats) -> float | None:
    """From the ground between the points to the nearest of them; None if they enclose no ground."""
    if len(xy) < 4:
        return None
    xy = xy - xy.mean(axis=0)  # Qhull's joggle, which copes with points on a line, grows with the coordinates
    corners = xy[Delaunay(xy, qhull_options="QJ").simplices]
    sides = corners - np.roll(corners, 1, axis=1)
    small = np.linalg.norm(sides, axis=2).max(axis=1) <= LONGEST_SIDE * gap_m(xy)
    area = np.abs(np.linalg.det(sides[:, :2])) / 2 * small
    if area.sum() < 1e-6:
        return None
    return float(np.average(np.mean(KDTree(xy).query(_IN_TRIANGLE @ corners)[0], axis=1), weights=area))
