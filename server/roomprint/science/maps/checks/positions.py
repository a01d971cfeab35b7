"""Slips in a survey's coordinates: another unit, swapped or mirrored axes, or another origin.

Each is a transform. It is named if undoing it brings the rows to where other evidence puts them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from roomprint.science.data.fingerprints import Floats, Names, heard
from roomprint.science.data.grouping import squares
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.maps.checks.matching import MIN_PLACES, MIN_ROWS, Matches
from roomprint.science.maps.checks.problems import FailedCheck, Kind

_METRES_PER: Final[dict[Kind, float]] = {
    "centimetres": 0.01,
    "millimetres": 0.001,
    "feet": 0.3048,
}
_TURNS: Final[list[tuple[Kind, str, list[list[int]]]]] = [
    ("swapped_axes", "have x and y swapped", [[0, 1], [1, 0]]),
    ("mirrored_axes", "be mirrored in x", [[-1, 0], [0, 1]]),
    ("mirrored_axes", "be mirrored in y", [[1, 0], [0, -1]]),
    ("mirrored_axes", "be mirrored in both x and y", [[-1, 0], [0, -1]]),
    ("swapped_axes", "have x and y swapped, and one mirrored", [[0, 1], [-1, 0]]),
    ("swapped_axes", "have x and y swapped, and one mirrored", [[0, -1], [1, 0]]),
    ("swapped_axes", "have x and y swapped and mirrored", [[0, -1], [-1, 0]]),
]
# The thresholds below are tuned on tests/bench/checks.py.
_GAIN: Final = 1.8  # undoing a slip divides the median error by at least this,
_GAIN_M: Final = 1.5  # and takes at least this off it
_SIMPLER: Final = 1.2  # a simpler slip is preferred while its error is within this factor of the best
# A fitted transform can put any compact group of rows anywhere, so it must also reproduce their shape:
# its error is at most this share of their spread.
_UNEXPLAINED: Final = 0.7
_FAR: Final = 4.0  # times the usual error
_ADJOINING: Final = 1.0  # a new wing reaches this far beyond the known area, in diagonals of that area
_FAMILIAR_DB: Final = 3.0  # a row whose best match is this much worse than usual is of an unsurveyed place


class PixelScale(NamedTuple):
    """A floor's picture: metres = (pixels - origin) * metres_per_pixel, where y's factor may be negative."""

    origin: tuple[float, float]
    metres_per_pixel: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Reference:
    """Where some rows were taken, by evidence other than their coordinates."""

    rows: Survey
    xy: Floats  # (rows, 2), metres
    usual_m: float  # the median error of `xy` itself
    source: str  # completes "from where ..."
    within: Floats | None  # (points, 2): `xy` is an average of these, so it cannot lie beyond them
    rough: bool = False  # it can show another unit, and no subtler slip

    def error_m(self, xy: Floats) -> float:
        """The median distance of (rows, 2) positions from the reference's."""
        return float(np.median(np.linalg.norm(xy - self.xy, axis=1)))

    def unexplained_m(self) -> float:
        """The error of the rows as given, allowing that those just beyond `within` are put at its edge."""
        given = self.rows.xy
        if self.within is None:
            return self.error_m(given)
        beyond_m, nearest = KDTree(self.within).query(given)
        adjoining = beyond_m <= _ADJOINING * np.hypot(*np.ptp(self.within, axis=0))
        return min(
            self.error_m(given), self.error_m(np.where(adjoining[:, None], self.within[nearest], given))
        )


class _Slip(NamedTuple):
    kind: Kind
    phrase: str  # completes "its positions seem to ..."
    undone: Floats  # (rows, 2), metres
    fitted: bool


def by_matches(matches: Matches) -> Reference | None:
    """From the known fingerprints that each row resembles."""
    xy, surveyed = matches.positions(), matches.known.xy[matches.known.has_position]
    familiar = matches.best_db(matches.same_floor()) <= matches.usual_db + _FAMILIAR_DB
    rest = matches.usual_m, "the map's surveys have such levels", surveyed
    if reference := _reference(matches.new, np.where(familiar[:, None], xy, np.nan), *rest):
        return reference
    # The rows are of another place, or of a very different device.
    reference = _reference(matches.new, xy, *rest)
    return reference and replace(reference, rough=True)


def in_their_zones(survey: Survey, layout: Layout) -> bool:
    """Whether some rows name a drawn zone, and most of those are in it or at its wall."""
    inside = [
        shapely.intersects_xy(
            zone.shape.buffer(0.5), survey.xy[survey.has_position & (survey.zone == zone.name)]
        )
        for zone in layout.zones
    ]
    return sum(map(np.sum, inside)) > 0.75 * sum(map(len, inside)) >= len(survey) / 4


def by_outlines(survey: Survey, layout: Layout) -> Reference | None:
    """From the middle of the drawn zone that each row names."""
    xy, radius_m = np.full((len(survey), 2), np.nan), np.zeros(len(survey))
    for zone in layout.zones:
        rows = survey.zone == zone.name
        xy[rows], radius_m[rows] = zone.shape.centroid.coords[0], zone.shape.length / 10
    if not radius_m.any():
        return None
    return _reference(survey, xy, float(np.median(radius_m[radius_m > 0])), "their zones are drawn")


def by_monitors(survey: Survey, layout: Layout) -> Reference | None:
    """From the placed monitors on each row's floor, weighted by how loudly they heard it."""
    placed = [at for at in layout.monitors if at.monitor in survey.monitors]
    if len(placed) < max(3, len(survey.monitors) / 2):
        return None
    places, floors = np.array([(at.x, at.y) for at in placed]), np.array([at.floor for at in placed])
    levels = survey.levels_at([at.monitor for at in placed]).astype(float)
    here = (survey.floor[:, None] == floors) | (survey.floor == "")[:, None] | (floors == "")
    weight = np.where(heard(levels.astype(np.float32)) & here, 10 ** (levels / 8), 0)
    total = weight.sum(axis=1, keepdims=True)
    xy = weight @ places / np.where(total > 0, total, np.nan)
    return _reference(
        survey, xy, _spread_m(places) / 2, "the monitors that heard them loudest are placed", places
    )


def find_slip(reference: Reference, pixels: Mapping[str, PixelScale]) -> FailedCheck | None:
    """The simplest slip that accounts for the rows' distance from the reference, if there is one."""
    as_given, unexplained = reference.error_m(reference.rows.xy), reference.unexplained_m()
    allowed = min(unexplained / _GAIN, unexplained - _GAIN_M, 2 * reference.usual_m + 2)
    has_shape = squares(reference.rows, 1).max() + 1 >= MIN_PLACES
    if not has_shape and unexplained < _FAR * reference.usual_m:
        return None  # a single stop is often this far from its matches
    allowed_if_fitted = min(allowed, _UNEXPLAINED * _spread_m(reference.xy)) if has_shape else 0
    errors = [(reference.error_m(slip.undone), slip) for slip in _slips(reference, pixels)]
    fitting = [(m, slip) for m, slip in errors if m < (allowed_if_fitted if slip.fitted else allowed)]
    if not fitting or unexplained < 1.5 * reference.usual_m:
        return None
    # A free scale also fits how averaging shrinks the reference, so it would beat the true slip.
    fitting = [each for each in fitting if each[1].kind != "scale"] or fitting
    best_m = min(error for error, _ in fitting)
    error, slip = next(each for each in fitting if each[0] <= _SIMPLER * best_m + 0.1)
    return FailedCheck(
        slip.kind,
        f"its positions seem to {slip.phrase}: as given they are typically {as_given:,.1f} m from where "
        f"{reference.source}, and with that undone {error:.1f} m",
    )


def off_the_plan(survey: Survey, layout: Layout, pixels: Mapping[str, PixelScale]) -> FailedCheck | None:
    """A unit in which rows that miss the drawn zones would fill them. It needs no labels or levels."""
    rows = survey.take(survey.has_position & np.isin(survey.floor, ["", *(z.floor for z in layout.zones)]))
    if len(rows) < MIN_ROWS or not layout.zones:
        return None

    def share_inside(xy: Floats) -> float:
        return float(np.mean(layout.zones_at(rows.floor, xy) != ""))

    corners = np.concatenate([zone.polygon for zone in layout.zones])
    as_given = share_inside(rows.xy)
    for slip in _units(rows, pixels):
        fills = np.ptp(slip.undone, axis=0).max() > np.ptp(corners, axis=0).max() / 2
        if as_given < 0.2 and fills and (undone := share_inside(slip.undone)) > 0.85:
            return FailedCheck(
                slip.kind,
                f"its positions seem to {slip.phrase}: as given {as_given:.0%} are in a drawn zone, "
                f"and with that undone {undone:.0%}",
            )
    return None


def _reference(
    survey: Survey, xy: Floats, usual_m: float, source: str, within: Floats | None = None
) -> Reference | None:
    """None unless it covers a third of the rows that have a position."""
    usable = survey.has_position & np.isfinite(xy).all(axis=1)
    if usable.sum() < max(MIN_ROWS, survey.has_position.sum() / 3):
        return None
    return Reference(survey.take(usable), xy[usable], usual_m, source, within)


def _spread_m(xy: Floats) -> float:
    return float(np.median(np.linalg.norm(xy - xy.mean(axis=0), axis=1)))


def _units(rows: Survey, pixels: Mapping[str, PixelScale]) -> Iterator[_Slip]:
    if (metres := _from_pixels(rows.floor, rows.xy, pixels)) is not None:
        yield _Slip("pixels", "be in pixels of the plan's picture, not metres", metres, fitted=False)
    for unit, factor in _METRES_PER.items():
        yield _Slip(unit, f"be in {unit}, not metres", rows.xy * factor, fitted=False)


def _from_pixels(floor: Names, xy: Floats, pixels: Mapping[str, PixelScale]) -> Floats | None:
    """A row that names no floor is on the first."""
    scales = [pixels.get(name or next(iter(pixels), "")) for name in floor.tolist()]
    if None in scales:
        return None
    origin, metres_per_pixel = np.array(scales).transpose(1, 0, 2)
    return np.asarray((xy - origin) * metres_per_pixel)


def _slips(reference: Reference, pixels: Mapping[str, PixelScale]) -> Iterator[_Slip]:
    """Every slip, the simplest first."""
    given = reference.rows.xy

    def offset(xy: Floats) -> Floats:
        return np.asarray(np.median(reference.xy - xy, axis=0))

    spread_m, reference_spread_m = _spread_m(given), _spread_m(reference.xy)
    for slip in _units(reference.rows, pixels):
        # A unit that is too small gathers any rows at the origin, and must not be taken to fit there.
        if _spread_m(slip.undone) >= 0.8 * (reference_spread_m - reference.usual_m):
            yield slip
    if reference.rough:
        return
    for kind, phrase, matrix in _TURNS:
        yield _Slip(kind, phrase, given @ matrix, fitted=False)
    x, y = -offset(given)
    phrase = f"have another origin, which adds about {x:,.1f} m to x and {y:,.1f} m to y"
    yield _Slip("shifted_origin", phrase, given + offset(given), fitted=True)
    for kind, phrase, matrix in _TURNS:
        yield _Slip(kind, phrase, given @ matrix + offset(given @ matrix), fitted=True)
    # Matches are averages, so they spread less than the rows do. A ratio near 1 is no other unit.
    if reference_spread_m and (per_metre := spread_m / reference_spread_m) > 2.5:
        phrase = (
            f"be in another unit, such as a picture's pixels, of which about {per_metre:,.0f} make a metre"
        )
        for y_sign in (1, -1):
            scaled = given * [1, y_sign] / per_metre
            yield _Slip("scale", phrase, scaled + offset(scaled), fitted=True)
