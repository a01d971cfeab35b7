"""From probabilities over cells to a zone, a floor, a position and how sure they are."""

from dataclasses import dataclass
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.estimates import RUNNERS_UP, Estimates
from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.data.layout import Layout
from roomprint.science.data.rowwise import (
    LEAST_EXPONENT,
    at_largest,
    distinct_in_rows,
    picked,
    ranked,
    relative_to_best,
)
from roomprint.science.estimators.tiles import Scores
from roomprint.science.parameters import (
    CELL_SPREAD,
    COVERAGE,
    ERROR_SHAPE,
    INVERSE_TEMPERATURE,
    LEAST_LABELLED,
    MEDIAN_SOFTENING_M,
    NEAR_M,
    OUTSIDE_CONFIDENCE,
    POSTERIOR_CELLS,
    RADIUS_PER_SPREAD,
    SPACING_RADIUS,
    SPREAD_RADIUS,
)
from roomprint.science.spatial.cells import Cells

_FEW_ZONES: Final = 256  # a column for each of so many costs no more than finding which ones a posterior has
_WORTH_NAMING: Final = np.array([0] + [5e-4] * RUNNERS_UP)  # a runner-up with less would be shown as 0.0%


@dataclass(frozen=True, eq=False)
class Posterior:
    """Each device's likeliest cells. The rest have too little chance to be worth their memory."""

    cells: Ints  # (devices, at most POSTERIOR_CELLS)
    chances: Scores  # each row sums to 1

    @classmethod
    def of(cls, cells: Ints, log_chances: Scores) -> Self:
        """Normalise log scores, (devices, candidates), keeping the likeliest cells."""
        relative = relative_to_best(log_chances)
        if cells.shape[1] > POSTERIOR_CELLS:
            best = _largest(relative, POSTERIOR_CELLS)
            cells, relative = cells.take(best), relative.take(best)
        chances = np.exp(relative, out=relative)
        return cls(cells, chances / chances.sum(axis=1, keepdims=True))

    def likeliest(self) -> Ints:
        """Each device's best cell."""
        return at_largest(self.cells, self.chances)

    def with_rows(self, rows: Mask, other: Self) -> Self:
        """A copy in which these rows are those of another posterior of the same shape."""
        mask = rows[:, None]
        return type(self)(
            np.where(mask, other.cells, self.cells), np.where(mask, other.chances, self.chances)
        )


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling of the zones' probabilities, and the factor that gives the radius its coverage."""

    inverse_temperature: float = INVERSE_TEMPERATURE  # the exponent on the zones' probabilities
    radius_per_spread: float = RADIUS_PER_SPREAD
    usual_novelty: float = 0.0  # the mean of the held-out rows that gave that factor; 0 if there were none


@dataclass(frozen=True, eq=False)
class EncodedEstimates:
    """Estimates with numbers for names, which are cheap to store and compare. Number 0 is no name."""

    zones: Ints  # (devices, 1 + RUNNERS_UP), the best first
    chances: Floats
    floor: Ints
    floor_chance: Floats
    xy: Floats
    radius_m: Floats

    @classmethod
    def none(cls, count: int) -> Self:
        """So many estimates with no zone, floor or position."""
        ranking = (count, 1 + RUNNERS_UP)
        return cls(
            np.zeros(ranking, np.int64),
            np.zeros(ranking),
            np.zeros(count, np.int64),
            np.zeros(count),
            np.full((count, 2), np.nan),
            np.full(count, np.nan),
        )

    def take(self, rows: Ints) -> Self:
        """Some of the rows."""
        return type(self)(*[column.take(rows, axis=0) for column in vars(self).values()])

    def put(self, rows: NDArray[Any], guesses: "EncodedEstimates") -> None:
        """Overwrite some of the rows in place."""
        for name, column in vars(self).items():
            column[rows] = getattr(guesses, name)


class Decoder:
    """The decision rule, from a posterior over cells to a zone, a floor, a position and their certainty."""

    def __init__(
        self, cells: Cells, layout: Layout, calibration: Calibration, *, median: bool = True
    ) -> None:
        """A position is the belief's geometric median, which has the least mean error; or else its mean."""
        self.zone_names, self.zone_of = _numbered_from_blank(cells.zone)
        self.floor_names, self._floor_of = _numbered_from_blank(cells.floor)
        self.calibration, self._median = calibration, median
        # Where zones are drawn, a measured point outside them all is in none. Elsewhere it is not known.
        drawn = np.isin(cells.floor, [zone.floor for zone in layout.zones]) & ~cells.virtual
        # Nor can modelled ground far from the survey, or what is left of a deleted zone, be in any.
        in_none = drawn | cells.beyond_survey() | ~cells.placed
        self._votes = (self.zone_of > 0) | (in_none & (len(self.zone_names) > 1))
        self._floor_of_zone = _floors_of_zones(self.zone_of, self._floor_of)
        self._only_floor = None if np.ptp(self._floor_of) else self._floor_of[0]

        xy = cells.xy.copy()
        for zone in layout.zones:
            xy[~cells.placed & (cells.zone == zone.name)] = zone.shape.point_on_surface().coords[0]
        self._placed: Mask = np.asarray(np.isfinite(xy).all(axis=1))
        # Single precision is enough near the origin, but not for a national grid's coordinates.
        self._origin = xy[self._placed].mean(axis=0) if self._placed.any() else np.zeros(2)
        self._xy, self._any_placed = np.nan_to_num(xy - self._origin).T.astype(np.float32), self._placed.any()
        self.gives_places = bool(self._any_placed) or self._only_floor is None  # positions, or several floors
        # A cell without a position may be anywhere in its zone, which is taken to be a square.
        of_zone = {zone.name: zone.shape.area / 6 for zone in layout.zones}
        anywhere = [of_zone.get(name, 0) for name in cells.zone.tolist()]
        self._spacing_m = cells.spacing_m()
        variance = np.where(cells.placed, (CELL_SPREAD * self._spacing_m) ** 2, anywhere)
        self._own_variance = variance.astype(np.float32)

    def zone_chances(self, posterior: Posterior) -> Floats:
        """(devices, zone numbers), before any correction."""
        return self._chances_by(self.zone_of.take(posterior.cells), len(self.zone_names), posterior)

    def _chances_by(self, column: Ints, columns: int, posterior: Posterior) -> Floats:
        """The votes of the posterior's cells, each added up in its zone's column."""
        votes = _sums(column, posterior.chances * self._votes.take(posterior.cells), columns)
        votes /= np.maximum(votes.sum(axis=1, keepdims=True), LEAST_LABELLED)
        return votes

    def _likeliest_zones(self, posterior: Posterior) -> tuple[Ints, NDArray[np.floating]]:
        """Each row's few best zones by the posterior alone, and their calibrated chances."""
        exponent = self.calibration.inverse_temperature
        if len(self.zone_names) <= _FEW_ZONES:
            return _best(tempered(self.zone_chances(posterior), exponent))
        # A campus has thousands of zones, so each row gets columns for its own alone.
        zones, column = distinct_in_rows(self.zone_of.take(posterior.cells))
        best, chances = _best(tempered(self._chances_by(column, zones.shape[1], posterior), exponent))
        return picked(zones, best), chances

    def decode(self, posterior: Posterior, zone_chances: Scores | None = None) -> EncodedEstimates:
        """The likeliest zones and floor, the position and its radius, for each row of the posterior.

        `zone_chances`, (rows, zone numbers), stand in for the posterior's own.
        """
        guesses = EncodedEstimates.none(len(posterior.cells))
        zones, chances = self._likeliest_zones(posterior) if zone_chances is None else _best(zone_chances)
        guesses.zones[:, : zones.shape[1]], guesses.chances[:, : zones.shape[1]] = zones, chances
        guesses.zones[guesses.chances <= _WORTH_NAMING] = 0

        if self._only_floor is None:
            floors = _sums(self._floor_of.take(posterior.cells), posterior.chances, len(self.floor_names))
            guesses.floor[:], guesses.floor_chance[:] = floors.argmax(axis=1), floors.max(axis=1)
        else:
            guesses.floor[:], guesses.floor_chance[:] = self._only_floor, 1
        if self._any_placed:
            self._position(posterior, guesses)
        return guesses

    def _position(self, posterior: Posterior, guesses: EncodedEstimates) -> None:
        """Fill in the position and radius, where enough of the posterior is on cells that have a position."""
        weights = posterior.chances * self._placed.take(posterior.cells)
        total = weights.sum(axis=1, keepdims=True)
        weights /= np.where(total > LEAST_LABELLED, total, np.nan)
        points = self._xy.take(posterior.cells, axis=1)
        centre = np.vecdot(points, weights)
        if self._median:  # one step of Weiszfeld's algorithm; more change the error by 0.1%
            pull = weights / np.sqrt(_squared_distances(points, centre) + MEDIAN_SOFTENING_M**2)
            centre = np.vecdot(points, pull) / pull.sum(axis=1)
        squares = _squared_distances(points, centre) + self._own_variance.take(posterior.cells)
        guesses.xy[:] = centre.T + self._origin
        guesses.radius_m[:] = self.calibration.radius_per_spread * np.sqrt(np.vecdot(weights, squares))

    def named(self, guesses: EncodedEstimates, outside: Mask) -> Estimates:
        """Put names to the numbers. Rows `outside` the surveyed area lose most of their confidence."""
        zone = guesses.zones[:, 0]
        floor, confidence, others = self._floor_of_zone[zone], guesses.chances[:, 0], guesses.chances[:, 1:]
        floor = np.where(floor, floor, guesses.floor)
        if len(self.zone_names) == 1:
            # Both the posterior and the survey must be fine enough. The radius is taken uncalibrated, since
            # its calibration follows the few gross errors, and says little about the many near ones.
            radius_m = guesses.radius_m * SPREAD_RADIUS / self.calibration.radius_per_spread
            near = _near_probability(radius_m) * _near_probability(SPACING_RADIUS * self._spacing_m)
            confidence = guesses.floor_chance * np.nan_to_num(near)
        if outside.any():  # what is like nothing in the survey may be in none of its zones
            trust = np.where(outside, OUTSIDE_CONFIDENCE / np.maximum(confidence, OUTSIDE_CONFIDENCE), 1)
            confidence, others = confidence * trust, others * trust[:, None]
        return Estimates(
            zone=self.zone_names[zone],
            floor=self.floor_names[floor],
            xy=guesses.xy,
            confidence=confidence,
            radius_m=guesses.radius_m,
            outside=outside,
            other_zones=self.zone_names.take(guesses.zones[:, 1:]),
            other_chances=others,
        )


def tempered(chances: Floats, exponent: float) -> Floats:
    """The chances raised to a power, with each row's total kept."""
    powers = chances**exponent
    return np.asarray(powers * (chances.sum(axis=1) / np.maximum(powers.sum(axis=1), 1e-30))[:, None])


def _best(chances: NDArray[np.floating]) -> tuple[Ints, NDArray[np.floating]]:
    """Each row's best column and its runners-up, and their chances."""
    columns = ranked(chances, min(1 + RUNNERS_UP, chances.shape[1]))
    return columns, picked(chances, columns)


def _largest(log_chances: Scores, count: int) -> Ints:
    """Flat indices of each row's largest entries, which lie between `LEAST_EXPONENT` and 0.

    Partitioning integers that carry their column in their low bits is five times as fast as `argpartition`.
    """
    rows, columns = log_chances.shape
    bits = columns.bit_length()
    keys = (log_chances * (2.0 ** (30 - bits) / LEAST_EXPONENT)).astype(np.int32)
    keys <<= bits
    keys |= np.arange(columns, dtype=np.int32)
    keys.partition(count - 1, axis=1)
    return np.asarray((keys[:, :count] & (1 << bits) - 1) + np.arange(0, rows * columns, columns)[:, None])


def _squared_distances(points: Scores, centre: Scores) -> Scores:
    """From each row's points, (2, rows, points), to its centre, (2, rows)."""
    x, y = np.square(points - centre[:, :, None])
    return np.asarray(x + y)


def _near_probability(radius_m: Floats | float) -> Floats:
    """The probability that an error is under `NEAR_M`, by a Weibull distribution with this radius."""
    return np.asarray(1 - (1 - COVERAGE) ** ((NEAR_M / np.maximum(radius_m, 1e-3)) ** ERROR_SHAPE))


def _sums(label: Ints, weight: Scores, labels: int) -> Floats:
    """For each row, the total weight under each label."""
    flat = (np.arange(0, len(label) * labels, labels)[:, None] + label).ravel()
    return (
        np.bincount(flat, weight.ravel(), len(label) * labels).reshape(-1, labels).astype(float, copy=False)
    )


def _numbered_from_blank(names: NDArray[np.str_]) -> tuple[NDArray[np.str_], Ints]:
    distinct, numbers = np.unique(np.append(names, ""), return_inverse=True)
    return distinct, numbers[:-1]


def _floors_of_zones(zone: Ints, floor: Ints) -> Ints:
    """Each zone's floor; 0 for one that spans several, as a stairwell may."""
    lowest, highest = np.full(zone.max() + 1, floor.max()), np.zeros(zone.max() + 1, np.int64)
    np.minimum.at(lowest, zone, floor)
    np.maximum.at(highest, zone, floor)
    return np.where((lowest == highest) & (np.arange(len(lowest)) > 0), highest, 0)
