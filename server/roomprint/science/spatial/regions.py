"""Regions: places that are known exactly, roughly, or only by the name of their zone."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Final, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Mask, Names
from roomprint.science.data.layout import Layout

ROOM_M: Final = 4.0  # physical: the side of an ordinary room
MEAN_CHORD: Final = 0.52  # the mean distance between two points of a square, in sides
GRID_M: Final = 1.0  # budget: the spacing of modelled positions
MAX_POINTS_PER_ZONE: Final = 60  # budget: or per monitor, where no zones are drawn


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array has a row per region. An unknown name is "", and an unknown position NaN."""

    floor: Names
    zone: Names
    xy: Floats  # (regions, 2), in metres
    radius_m: Floats  # the root mean square distance of the true place from `xy`

    @classmethod
    def of(cls, floor: Names, zone: Names, xy: Floats, layout: Layout) -> Self:
        """One with no position is anywhere in its zone's polygon, if that is drawn."""
        floor, xy, radius_m = floor.astype(object), np.array(xy, float).reshape(-1, 2), np.zeros(len(zone))
        unplaced = np.isnan(xy).any(axis=1)
        for drawn in layout.zones:
            if (inside := unplaced & (zone == drawn.name)).any():
                floor[inside], xy[inside] = drawn.floor, drawn.shape.centroid.coords[0]
                radius_m[inside] = np.sqrt(drawn.shape.area / 6)
        return cls(floor.astype(np.str_), zone, xy, radius_m)

    @classmethod
    def joined(cls, parts: Sequence["Regions"]) -> Self:
        """The regions of all the parts, in order."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.zone)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Some of the regions, chosen by mask, indices or slice."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def placed(self) -> Mask:
        """Which have a position."""
        return np.asarray(np.isfinite(self.xy).all(axis=1))

    def same_zone(self, others: "Regions") -> Mask:
        """(regions, others): both are known to be in one zone."""
        return np.asarray((self.zone[:, None] == others.zone) & (others.zone != ""))

    def other_floor(self, others: "Regions") -> Mask:
        """(regions, others): they are known to be on different floors."""
        return np.asarray(
            (self.floor[:, None] != others.floor) & (self.floor != "")[:, None] & (others.floor != "")
        )

    def distances_m(self, others: "Regions") -> Floats:
        """(regions, others). Without positions, it is what is usual within a room or between two rooms."""
        squares = cdist(self.xy, others.xy, "sqeuclidean") + self.radius_m[:, None] ** 2 + others.radius_m**2
        building_m = ROOM_M * np.sqrt(len(np.unique(others.zone)))
        usual_m = np.where(self.same_zone(others), MEAN_CHORD * ROOM_M, ROOM_M / 2 + MEAN_CHORD * building_m)
        return np.where(np.isnan(squares), usual_m, np.sqrt(squares))

    def gap_m(self, floor: Names, xy: Floats) -> Floats:
        """(regions,): the distance to the nearest of these positions on the same floor, or infinity."""
        gap_m = np.full(len(self), np.inf)
        for name in np.unique(self.floor).tolist():
            own, near = self.placed & (self.floor == name), (floor == name) | (floor == "") | (not name)
            if own.any() and near.any():
                gap_m[own] = KDTree(xy[near]).query(self.xy[own])[0]
        return gap_m


def monitors_of(layout: Layout) -> tuple[tuple[str, ...], Regions]:
    """The monitors that have a zone or a position, and where they are."""
    zoned = {each.monitor: each for each in layout.monitor_zones}
    placed = {each.monitor: each for each in layout.monitors}
    names = layout.monitor_names
    floors = [next((of[n].floor for of in (placed, zoned) if n in of and of[n].floor), "") for n in names]
    floor = np.array(floors, np.str_)
    xy = np.array([(placed[n].x, placed[n].y) if n in placed else (np.nan, np.nan) for n in names])
    xy = xy.reshape(-1, 2)
    stated = np.array([zoned[name].zone if name in zoned else "" for name in names], np.str_)
    return names, Regions.of(floor, np.where(stated != "", stated, layout.zones_at(floor, xy)), xy, layout)


def ground_of(layout: Layout, monitors: Regions, most: int) -> Regions:
    """Where a device may be: grids over the drawn zones and around the monitors, and undrawn rooms.

    The grids are coarser where they would have more than about `most` points.
    """
    parts, floors = [monitors.take(slice(0))], sorted(set(monitors.floor[monitors.placed].tolist()))
    each = int(np.clip(most // (len(layout.zones) + len(monitors)), 1, MAX_POINTS_PER_ZONE))
    # Nothing is known of a drawn zone unless some monitor can be put on the plan.
    if floors and layout.zones:
        grids = [grid_in(zone.shape, each) for zone in layout.zones]
        floor, xy = np.repeat([zone.floor for zone in layout.zones], list(map(len, grids))), np.vstack(grids)
        parts.append(Regions(floor, layout.zones_at(floor, xy), xy, np.zeros(len(xy))))
    undrawn = ~np.isin(monitors.zone, [zone.name for zone in layout.zones])
    for name in floors:
        here = monitors.placed & (monitors.floor == name)
        if undrawn[here].any():
            parts.append(_around(monitors.take(here), undrawn[here], layout, each))
    rooms = monitors.take(undrawn & ~np.isin(monitors.zone, monitors.zone[monitors.placed]))
    return Regions.joined([*parts, rooms.take(np.unique(rooms.zone, return_index=True)[1])])


def _around(monitors: Regions, undrawn: Mask, layout: Layout, each: int) -> Regions:
    """The undrawn ground among one floor's monitors. Each point takes the nearest monitor's zone."""
    hull = shapely.MultiPoint(monitors.xy).convex_hull.buffer(ROOM_M / 4)
    grid = grid_in(hull, each * len(monitors))
    nearest = np.asarray(KDTree(monitors.xy).query(grid)[1])
    missed = np.setdiff1d(np.arange(len(monitors)), nearest)  # or their rooms would have no point
    xy, nearest = np.vstack([grid, monitors.xy[missed]]), np.concatenate([nearest, missed])
    points = replace(monitors.take(nearest), xy=xy, radius_m=np.zeros(len(xy)))
    return points.take(undrawn[nearest] & (layout.zones_at(points.floor, xy) == ""))


def grid_in(shape: shapely.Polygon, most: int) -> Floats:
    """Points spread evenly inside a shape: at least one, and about `most` at most."""
    left, top, right, bottom = shape.bounds
    step = max(GRID_M, np.sqrt(shape.envelope.area / most), max(right - left, bottom - top) / most)
    edges = (np.linspace(a, b, max(round((b - a) / step), 1) + 1) for a, b in ((left, right), (top, bottom)))
    grid = np.stack(np.meshgrid(*((edge[1:] + edge[:-1]) / 2 for edge in edges)), axis=2).reshape(-1, 2)
    inside = grid[shapely.contains_xy(shape, *grid.T)]
    return np.round(inside if len(inside) else np.array(shape.representative_point().coords), 2)
