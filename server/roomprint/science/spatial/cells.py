"""Cells: the places that a map can tell apart, each with a floor, a zone, a position or some of these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.spatial import KDTree

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, Names, heard
from roomprint.science.data.grouping import is_continuous_walk, numbered, squares, visits
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import (
    LONE_SPACING_M,
    MAX_PARTS,
    ROWS_PER_PART,
    SPOT_ROWS,
    VIRTUAL_GAP,
    VIRTUAL_NEIGHBOURS,
    WALK_CELL_ROWS,
    WALK_CELLS_M,
    WALKABLE_SPACINGS,
    WALKED_ROWS,
)

FLOORS_APART_M: Final = 1e8  # as a third coordinate, it keeps a search for neighbours on one floor


@dataclass(frozen=True, eq=False)
class Cells:
    """The states of the model. Each array has a row per cell; positions are in metres."""

    floor: Names
    zone: Names
    xy: Floats  # NaN for a part of a zone that was surveyed without positions
    virtual: Mask  # interpolated, not measured

    @classmethod
    def of(cls, survey: Survey, cell: Ints) -> Self:
        """The cells that the survey's rows have been numbered with."""
        first = np.unique(cell, return_index=True)[1]
        xy = totals(cell) @ survey.xy / np.bincount(cell)[:, None]
        return cls(survey.floor[first], survey.zone[first], xy, survey.virtual[first])

    @classmethod
    def at(cls, floor: ArrayLike, xy: Floats) -> Self:
        """Bare positions, (cells, 2), on one floor or each on its own."""
        floors = np.broadcast_to(np.asarray(floor).astype(np.str_), len(xy))
        return cls(floors, np.full(len(xy), ""), np.asarray(xy, float), np.zeros(len(xy), bool))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> Self:
        """The cells of all the parts, in order."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.zone)

    def take(self, rows: NDArray[Any]) -> Self:
        """Some of the cells, chosen by mask or indices."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def placed(self) -> Mask:
        """Which cells have a position."""
        return np.asarray(np.isfinite(self.xy).all(axis=1))

    def points(self, floors: Names | None = None) -> Floats:
        """Positions in three dimensions, in which floors (numbered as in `floors`) lie far apart."""
        number = np.searchsorted(np.unique(self.floor if floors is None else floors), self.floor)
        return np.column_stack([self.xy, number * FLOORS_APART_M])

    def spacing_m(self) -> float:
        """The usual distance from a measured position to the next on its floor."""
        points = np.unique(self.points()[self.placed & ~self.virtual], axis=0)
        gaps = nearest(points, points, [2])[0] if len(points) else np.empty(0)
        gaps = gaps[gaps < FLOORS_APART_M]
        return float(np.median(gaps)) if len(gaps) else LONE_SPACING_M

    def beyond_survey(self) -> Mask:
        """Which virtual cells are too far from any measured position to have been interpolated."""
        points, measured = self.points(), self.placed & ~self.virtual
        beyond = self.placed & self.virtual
        if beyond.any() and measured.any():
            gap_m = nearest(points[measured], points[beyond], [1])[0][:, 0]
            beyond[beyond] = gap_m > WALKABLE_SPACINGS * self.spacing_m()
        return beyond


def totals(group: Ints) -> sparse.csr_array:
    """The matrix that sums rows by their group."""
    return sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))))


def redundant(survey: Survey) -> Mask:
    """The virtual rows of zones (or, without zones, floors) that have been walked."""
    place = numbered(survey.floor, survey.zone)
    return np.asarray(survey.virtual & (np.bincount(place, ~survey.virtual)[place] >= WALKED_ROWS))


def cell_size_m(survey: Survey) -> float:
    """The side of a cell. A continuous walk has a new position in every row, so its cells are larger."""
    placed = survey.with_monitors([]).take(survey.has_position & ~survey.virtual)
    if not is_continuous_walk(placed):
        return WALK_CELLS_M[0]
    enough = (
        side for side in WALK_CELLS_M if len(np.unique(squares(placed, side))) * WALK_CELL_ROWS <= len(placed)
    )
    return next(enough, WALK_CELLS_M[-1])


def cell_numbers(survey: Survey, cell_m: float) -> Ints:
    """Each row's cell: a square of the floor within one zone or, with no position, a part of the zone."""
    x, y = np.round(survey.xy / cell_m).T
    cell = numbered(survey.virtual, survey.floor, survey.zone, x, y)
    if survey.has_position.all():
        return cell
    part, spots = np.zeros(len(survey), np.int64), spots_visited(survey, cell)
    for number in np.unique(cell[~survey.has_position]):
        rows = np.flatnonzero(cell == number)
        part[rows] = _parts(survey.rssi[rows], min(MAX_PARTS, max(len(rows) // ROWS_PER_PART, spots[number])))
    return numbered(cell, part)


def spots_visited(survey: Survey, group: Ints) -> Ints:
    """For each group of rows, at least 1: its visits, each of which may have been to another corner."""
    measured = np.flatnonzero(~survey.virtual)
    visit = numbered(group[measured], visits(survey.with_monitors([]).take(measured)))
    first, rows = np.unique(visit, return_index=True, return_counts=True)[1:]
    return np.maximum(np.bincount(group[measured[first[rows >= SPOT_ROWS]]], minlength=group.max() + 1), 1)


def _parts(rssi: Levels, count: int) -> Ints:
    """Up to `count` clusters, made by cutting the most scattered one across its longest axis in turn."""
    part = np.zeros(len(rssi), np.int64)
    audible = rssi[:, heard(rssi).any(axis=0)]
    levels = np.where(heard(audible), audible, audible[heard(audible)].min())
    for new in range(1, count):
        scatter = [levels[part == old].var(axis=0).sum() * (part == old).sum() for old in range(new)]
        rows = np.flatnonzero(part == np.argmax(scatter))
        centred = levels[rows] - levels[rows].mean(axis=0)
        beyond = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
        if beyond.all() or not beyond.any():
            break
        part[rows[beyond]] = new
    return part


def between(measured: Cells, layout: Layout, *, across_floors: bool) -> Cells:
    """Virtual cells on ground that is likely walkable: midway between neighbours, and at nearby
    positions that were surveyed on other floors, where floors share their coordinates."""
    placed = measured.take(measured.placed)
    parts = [placed.take(np.empty(0, np.int64))]
    for floor in np.unique(placed.floor):
        own = placed.take(placed.floor == floor)
        elsewhere = placed.xy[(placed.floor != floor) & across_floors]
        xy = _gaps(np.unique(own.xy, axis=0), elsewhere)
        if not len(xy):
            continue
        floors = np.full(len(xy), floor)
        one, other = own.zone[KDTree(own.xy).query(xy, 2)[1]].T
        drawn = layout.zones_at(floors, xy)
        zone = np.where(np.isin(drawn, own.zone) & (drawn != ""), drawn, np.where(one == other, one, ""))
        new = Cells(floors, zone, xy, np.ones(len(xy), bool))
        # Between drawn zones lie walls and the outdoors, unless the survey went there too.
        parts.append(new.take((drawn != "") | (layout.zones_at(own.floor, own.xy) == "").any()))
    return Cells.joined(parts)


def _gaps(xy: Floats, elsewhere: Floats) -> Floats:
    if len(xy) < 3:
        return np.empty((0, 2))
    tree = KDTree(xy)
    distance, neighbour = nearest(xy, xy, range(2, min(1 + VIRTUAL_NEIGHBOURS, len(xy)) + 1))
    spacing = np.median(distance[:, 1])
    midway = ((xy[:, None] + xy[neighbour]) / 2)[distance < WALKABLE_SPACINGS * spacing]
    found = np.vstack([midway, elsewhere[tree.query(elsewhere)[0] < WALKABLE_SPACINGS * spacing]])
    found = found[tree.query(found)[0] > VIRTUAL_GAP * spacing]
    return np.asarray(
        found[np.unique(np.round(found / (VIRTUAL_GAP * spacing)), axis=0, return_index=True)[1]]
    )


def nearest(among: Floats, points: Floats, ranks: Iterable[int]) -> tuple[Floats, Ints]:
    """For each point, the distances and indices of its neighbours of these ranks; the nearest is rank 1."""
    distance, index = KDTree(among).query(points, list(ranks))
    return np.asarray(distance), np.asarray(index, np.int64)


def with_floors(survey: Survey, layout: Layout) -> Survey:
    """Rows that name a zone and no floor take the floor on which it is drawn, or was otherwise surveyed."""
    labelled = survey.has_zone & (survey.floor != "")
    floor_of = dict(zip(survey.zone[labelled].tolist(), survey.floor[labelled].tolist(), strict=True))
    floor_of |= {zone.name: zone.floor for zone in layout.zones if zone.floor}
    known = np.array([floor_of.get(zone, "") for zone in survey.zone.tolist()], np.str_)
    return replace(survey, floor=np.where(survey.floor != "", survey.floor, known))
