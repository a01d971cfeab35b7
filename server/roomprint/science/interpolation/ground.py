"""Where virtual points may stand. The paper's grid over the bounding box also covers courtyards and air."""

from typing import Final

import numpy as np
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Mask, Names
from roomprint.science.data.layout import Layout
from roomprint.science.interpolation.points import ReferencePoints

FARTHEST_M: Final = 15.0  # further than this from its floor's survey, a level would be a guess
AROUND_M: Final = (1.0, 8.0)  # the least and most ground around a surveyed point: a step, and a large room
PATH_M: Final = 3.0  # to either side of a way that is known to be walkable
SPACING_M: Final = (0.5, 3.0)  # finer than a wavelength or two, or coarser than a small room, is no use
MAX_VIRTUAL_PER_FLOOR: Final = 5000


def links(xy: Floats) -> tuple[Floats, Floats]:
    """Both ends of each link of the shortest network between the points, which tends to follow corridors."""
    start, end = minimum_spanning_tree(cdist(xy, xy)).nonzero()
    return xy[start], xy[end]


def gap_m(xy: Floats) -> float:
    """The width of the larger gaps between neighbouring points."""
    start, end = links(xy)
    return float(np.percentile(np.linalg.norm(start - end, axis=1), 75)) if len(start) else 0.0


def walkable(
    points: ReferencePoints, floor: str, layout: Layout, spacing_m: float | None
) -> tuple[Floats, Names]:
    """A grid over the floor's walkable ground, and the zone of each of its positions."""
    own = points.take(points.floor == floor)
    gap = gap_m(own.xy)
    xy = _lattice(own.xy, spacing_m or float(np.clip(gap / 3, *SPACING_M)))
    nearest = KDTree(own.xy).query(xy)[1]
    drawn = layout.zones_at(np.full(len(xy), floor), xy)
    # A zone that nobody surveyed stays empty, so that it is still seen to need a walk.
    inside = (drawn != "") & np.isin(drawn, own.zone)
    undrawn = (drawn == "") & (layout.zones_at(own.floor, own.xy) == "")[nearest]
    keep = inside | (undrawn & _near_survey(xy, own.xy, points.xy, gap))
    zone = np.where(inside, drawn, own.zone[nearest])
    return xy[keep], zone[keep]


def _lattice(surveyed: Floats, spacing_m: float) -> Floats:
    """Grid positions within reach of the survey. Squares are visited point by point: floors can be vast."""
    most_steps = np.sqrt(MAX_VIRTUAL_PER_FLOOR)
    reach = min(FARTHEST_M, spacing_m * most_steps / 2)
    steps = np.arange(-np.ceil(reach / spacing_m), np.ceil(reach / spacing_m) + 1)
    around = (steps[:, None] + 1j * steps).ravel()
    centres = np.round(surveyed / spacing_m) @ np.array([1, 1j])
    squares = np.unique(centres[:, None] + around)
    xy = np.column_stack([squares.real, squares.imag]) * spacing_m
    distance = KDTree(surveyed).query(xy)[0]
    xy = xy[(distance <= reach) & (distance >= spacing_m / 2)]
    if len(xy) > 4 * MAX_VIRTUAL_PER_FLOOR:  # most of a lattice is not walkable
        return _lattice(surveyed, spacing_m * 1.25)
    return np.asarray(xy.round(2))


def _near_survey(xy: Floats, own: Floats, every_floor: Floats, gap: float) -> Mask:
    """Around this floor's points, on the way between them, or over and under those of other floors."""
    around_m = float(np.clip(gap / 2, *AROUND_M))
    path_m = min(PATH_M, around_m)
    near = (KDTree(own).query(xy)[0] <= around_m) | (KDTree(every_floor).query(xy)[0] <= path_m)
    start, end = links(own)
    walked = np.linalg.norm(start - end, axis=1) <= 3 * gap  # a longer link joins two buildings
    paths = shapely.multilinestrings(np.stack([start, end], axis=1)[walked])
    shapely.prepare(paths)
    return np.asarray(near | shapely.dwithin(paths, shapely.points(xy), path_m))
