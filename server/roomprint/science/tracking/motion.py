"""Where a device can be a second from now: near by, through doorways, and on its floor but for stairs."""

from itertools import combinations
from typing import Final

import numpy as np
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.data.layout import Layout
from roomprint.science.parameters import DOORWAY_WEIGHT, STEP_M
from roomprint.science.spatial.cells import FLOORS_APART_M, Cells, nearest

_NEIGHBOURS: Final = 20
_TOUCHING_M: Final = 0.6  # polygons are drawn by hand, on either side of a wall
_DOORWAY_CELLS: Final = 3  # on each side
WITHIN_ZONE_WEIGHT: Final = 0.5  # from one part of a zone without positions to another


def steps(cells: Cells, layout: Layout) -> sparse.csr_array:
    """(cells, cells): the chance of going from each to each in a second."""
    joined = doorways(layout)
    pairs = [_walking(cells, layout, joined), *_within_zones(cells), *_through(joined, cells)]
    start, end, weight = (np.concatenate(column) for column in zip(*pairs, strict=True))
    weights = sparse.csr_array((weight, (start, end)), (len(cells), len(cells)))
    weights = weights.maximum(weights.T).maximum(sparse.eye_array(len(cells), format="csr"))
    chances: sparse.csr_array = (weights / weights.sum(axis=1)[:, None]).tocsr().astype(np.float32)
    return chances


def doorways(layout: Layout) -> set[frozenset[str]]:
    """The pairs of zones that adjoin: those that the layout names, or else all that touch."""
    if layout.doorways:
        return {frozenset(pair) for pair in layout.doorways}
    shapes = [zone.shape for zone in layout.zones]
    near = shapely.STRtree(shapes).query(shapes, "dwithin", _TOUCHING_M).T.tolist() if shapes else []
    pairs = ((layout.zones[one], layout.zones[other]) for one, other in near)
    return {frozenset((one.name, other.name)) for one, other in pairs if one.floor == other.floor}


def _walking(cells: Cells, layout: Layout, doorways: set[frozenset[str]]) -> tuple[Ints, Ints, Floats]:
    placed = np.flatnonzero(cells.placed)
    if not len(placed):
        return placed, placed, np.empty(0)
    points = cells.points()[placed]
    distance, neighbour = nearest(points, points, range(1, min(_NEIGHBOURS, len(placed)) + 1))
    # In a coarse survey the next cell is further than a step, and must still be reachable.
    step_m = max(STEP_M, 0.5 * cells.spacing_m())
    near = distance < min(3 * step_m, FLOORS_APART_M)
    start, end = placed[np.nonzero(near)[0]], placed[neighbour[near]]
    drawn = np.isin(cells.zone, [zone.name for zone in layout.zones])
    crossing = np.flatnonzero(drawn[start] & drawn[end] & (cells.zone[start] != cells.zone[end]))
    crossed = zip(cells.zone[start[crossing]].tolist(), cells.zone[end[crossing]].tolist(), strict=True)
    weight = np.exp(-0.5 * (distance[near] / step_m) ** 2)
    weight[crossing] *= [frozenset(pair) in doorways for pair in crossed]
    return start, end, weight


def _within_zones(cells: Cells) -> list[tuple[Ints, Ints, Floats]]:
    """A part of a zone that has no position may be anywhere in it."""
    return [
        _all_pairs(np.flatnonzero(own & ~cells.placed), np.flatnonzero(own), WITHIN_ZONE_WEIGHT)
        for own in (cells.zone == zone for zone in np.unique(cells.zone[~cells.placed]))
    ]


def _through(doorways: set[frozenset[str]], cells: Cells) -> list[tuple[Ints, Ints, Floats]]:
    """Joins the cells of connected zones that are nearest each other, also from floor to floor."""
    joined = []
    for names in (names for doorway in doorways for names in combinations(sorted(doorway), 2)):
        one, other = (np.flatnonzero(cells.zone == name) for name in names)
        if len(one) and len(other) and cells.placed[one].all() and cells.placed[other].all():
            one, other = _nearest(one, other, cells), _nearest(other, one, cells)
        joined.append(_all_pairs(one, other, DOORWAY_WEIGHT / max(len(one), len(other), 1)))
    return joined


def _nearest(own: Ints, others: Ints, cells: Cells) -> Ints:
    distance = KDTree(cells.xy[others]).query(cells.xy[own])[0]
    return own[np.argsort(distance, kind="stable")[:_DOORWAY_CELLS]]


def _all_pairs(one: Ints, other: Ints, weight: float) -> tuple[Ints, Ints, Floats]:
    return np.repeat(one, len(other)), np.tile(other, len(one)), np.full(len(one) * len(other), weight)
