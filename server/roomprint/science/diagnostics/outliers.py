"""Rows whose signals contradict their label, judged by their neighbours in signal space."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask, heard
from roomprint.science.data.grouping import numbered, stops
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.results import Outlier, Position
from roomprint.science.evaluation.quick import Products, Voters, distance_blocks
from roomprint.science.progress import Progress, part_of, silent
from roomprint.science.spatial.neighbours import Matrix, Neighbours, smallest

WITNESSES: Final = 3  # neighbours compared, so that two rows with the same wrong label are still found
SAMPLE_ROWS: Final = 500
LEAST_NEAR_M: Final = 3.0
NEAR: Final = 1.5  # times the usual distance on the floor between a row and its neighbours in signal space
MISFIT: Final = 1.25  # times the usual distance from one's own place
CONTRAST: Final = 2.0  # times closer to another place than to one's own
CLEARLY_WRONG: Final = 4.0  # a misfit that overlapping zones or a weak map cannot explain
ODD: Final = 8.0  # times the usual distance, from everything
MOST: Final = 0.7  # of a stop's rows, or of a row's neighbours
SCREENING_NEIGHBOURS: Final = 7
LOUDEST_PERCENTILE: Final = 98  # of a place's levels; the very loudest may have wrong labels themselves
FADING_RISE_DB: Final = 6.0  # a reflection that arrives in phase doubles the amplitude
_FAR: Final = np.float32(np.inf)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """Each row's distance in signal space from its nearest few rows of three kinds; infinite without any."""

    mates: Floats  # of its own stop
    here: Floats  # of other stops, in its zone or near its position
    elsewhere: Floats
    lookalikes: Neighbours  # those of `elsewhere`


def find_outliers(survey: Survey, progress: Progress = silent) -> list[Outlier]:
    """The outliers, the worst first. A row with no zone or position can be odd, but not misplaced."""
    if len(survey) < 4 * WITNESSES:
        return []
    stop = stops(survey)
    places = _Places(survey, _near_m(survey, stop))
    evidence = _gather(survey, stop, places, progress)
    own = np.where(np.isfinite(evidence.here), evidence.here, evidence.mates)
    if not np.isfinite(own).any():
        return []
    usual = max(float(np.median(own[np.isfinite(own)])), 0.005)
    misplaced = np.isfinite(own) & (own > MISFIT * usual) & (own > CONTRAST * evidence.elsewhere)
    # A row that resembles the rest of its stop is flagged only with the stop: one wrong mark labels them all.
    vouched = evidence.mates < CONTRAST * evidence.elsewhere
    whole_stop = (np.bincount(stop, misplaced) / np.bincount(stop))[stop] >= MOST
    misplaced &= ~vouched | whole_stop
    misplaced[_faded(survey, stop, places, misplaced)] = False
    nearest = np.minimum.reduce([evidence.mates, evidence.here, evidence.elsewhere])
    odd = ~misplaced & np.isfinite(nearest) & (nearest > max(ODD * usual, 0.4))

    guesses = Voters(survey).guess(evidence.lookalikes)
    found = [
        _outlier(
            survey, row, own[row] / usual, str(guesses.zone[row]), str(guesses.floor[row]), guesses.xy[row]
        )
        for row in np.flatnonzero(misplaced).tolist()
    ] + [_odd(survey, row, nearest[row] / usual) for row in np.flatnonzero(odd).tolist()]
    return sorted(found, key=lambda outlier: (-outlier.score, outlier.row))


def trusted_rows(survey: Survey, outliers: list[Outlier]) -> Mask:
    """(rows,): all but the outliers that are clearly wrong."""
    return ~np.isin(survey.row, [outlier.row for outlier in outliers if outlier.score >= CLEARLY_WRONG])


def _gather(survey: Survey, stop: Ints, places: "_Places", progress: Progress) -> _Evidence:
    # Suspect rows are left out of the neighbours first, or they would hide each other and flag good rows.
    closest = Neighbours.empty(len(survey), SCREENING_NEIGHBOURS)
    for rows, distance in _distances(survey, part_of(progress, 0, 0.3)):
        closest.put(rows, smallest(distance, SCREENING_NEIGHBOURS))
    against = places.apart(np.arange(len(survey))[:, None], closest.index)
    doubted = np.average(against, axis=1, weights=1 / (closest.distance + 0.02)) >= MOST
    left_out = np.where(doubted, _FAR, np.float32(0))
    mates, here, elsewhere = (Neighbours.empty(len(survey), WITNESSES) for _ in range(3))
    for rows, distance in _distances(survey, part_of(progress, 0.3, 1)):
        distance += left_out
        # On a large site nearly every row is elsewhere, so only the others' columns are sorted into kinds.
        is_near = places.near_any(rows) | np.isin(stop, stop[rows])
        is_near[:WITNESSES] = True
        near = np.flatnonzero(is_near)
        same_stop, apart, close = (
            stop[rows, None] == stop[near],
            places.apart_from(rows, near),
            distance[:, near],
        )
        mates.put(rows, smallest(np.where(same_stop, close, _FAR), WITNESSES))
        here.put(rows, smallest(np.where(apart | same_stop, _FAR, close), WITNESSES))
        distance[:, near] = np.where(apart, close, _FAR)
        elsewhere.put(rows, smallest(distance, WITNESSES))
    return _Evidence(_mean(mates), _mean(here), _mean(elsewhere), elsewhere)


def _faded(survey: Survey, stop: Ints, places: "_Places", suspect: Mask) -> list[int]:
    """The suspect rows that fading explains, so that their labels are not in doubt.

    Such a row is one of a run at one stop whose other rows mostly fit, and no monitor hears it much louder
    than is usual there. Fading can take any amount off a level, but adds little.
    """
    in_sequence = np.lexsort((survey.time, survey.device))
    run = np.cumsum(np.diff(stop[in_sequence], prepend=-1) != 0)[np.argsort(in_sequence)] - 1
    among_fitting = (np.bincount(run, suspect) / np.bincount(run))[run] < 0.5
    faintest = survey.rssi[heard(survey.rssi)].min()
    faded = []
    for row in np.flatnonzero(suspect & among_fitting).tolist():
        hearing = heard(survey.rssi[row])
        there = np.fmax(survey.rssi[np.ix_(places.near_any(np.array([row])) & ~suspect, hearing)], faintest)
        if (
            survey.rssi[row, hearing] <= np.percentile(there, LOUDEST_PERCENTILE, axis=0) + FADING_RISE_DB
        ).all():
            faded.append(row)
    return faded


class _Places:
    """Whether two rows' labels put them in different places. An unknown label, as NaN, tells nothing."""

    def __init__(self, survey: Survey, near_m: float) -> None:
        self._zone = np.where(survey.has_zone, numbered(survey.zone), np.nan)
        self._floor, self._xy, self._near_m = numbered(survey.floor), survey.xy @ np.array([1, 1j]), near_m
        self._place = numbered(survey.zone, survey.floor, *survey.xy.T)
        self._first = np.unique(self._place, return_index=True)[1]

    def apart(self, one: Ints, other: Ints) -> Mask:
        zones, metres = np.abs(self._zone[one] - self._zone[other]), np.abs(self._xy[one] - self._xy[other])
        together = (zones == 0) | ((self._floor[one] == self._floor[other]) & (metres <= self._near_m))
        return np.asarray(((zones > 0) | (metres >= 0)) & ~together)

    def apart_from(self, rows: Ints, others: Ints) -> Mask:
        places, place = np.unique(self._place[others], return_inverse=True)
        return np.take(self.apart(rows[:, None], self._first[places]), place, axis=1)

    def near_any(self, rows: Ints) -> Mask:
        own = self._first[np.unique(self._place[rows])]
        return np.take(~self.apart(own[:, None], self._first).all(axis=0), self._place)


def _distances(survey: Survey, progress: Progress) -> Iterator[tuple[Ints, Matrix]]:
    """From each block of rows to all others."""
    done = 0
    for rows, distance in distance_blocks(survey.rssi, survey.rssi):
        progress("looking for outliers", done / len(survey))
        done += len(rows)
        distance[np.arange(len(rows)), rows] = np.inf
        yield rows, distance


def _near_m(survey: Survey, stop: Ints) -> float:
    """The distance within which two positions have similar fingerprints, which depends on the site."""
    placed = np.flatnonzero(survey.has_position)
    if not len(placed):
        return LEAST_NEAR_M
    rows = placed[:: -(-len(placed) // SAMPLE_ROWS)]
    spot = numbered(*survey.xy.T)
    others = (stop[rows, None] != stop[placed]) & (spot[rows, None] != spot[placed])
    index = smallest(Products(survey.rssi[rows], survey.rssi[placed], others).distances(), 1).index[:, 0]
    apart_m = np.linalg.norm(survey.xy[placed[index]] - survey.xy[rows], axis=1)
    return max(LEAST_NEAR_M, NEAR * float(np.median(apart_m)))


def _mean(neighbours: Neighbours) -> Floats:
    found = np.isfinite(neighbours.distance)
    total = neighbours.distance.sum(axis=1, where=found)
    return np.where(found.any(axis=1), total / np.maximum(found.sum(axis=1), 1), np.inf)


def position_of(floor: str, xy: Floats) -> Position | None:
    """A position to the centimetre from (2,) metres, or None if they are NaN."""
    x, y = np.round(xy, 2).tolist()
    return None if np.isnan(xy).any() else Position(floor=floor, x=x, y=y)


def place_in_words(zone: str, position: Position | None) -> str:
    """The zone's name or, without one, the position, for use in a sentence."""
    if zone or position is None:
        return f"“{zone}”"
    return f"({position.x:.1f}, {position.y:.1f})" + (
        f" on floor “{position.floor}”" if position.floor else ""
    )


def _outlier(survey: Survey, row: int, score: float, zone: str, floor: str, xy: Floats) -> Outlier:
    outlier = _odd(survey, row, score)
    outlier.kind, outlier.looks_like_zone = "misplaced", zone
    outlier.looks_like_position = position_of(floor, xy)
    apart_m = float(np.linalg.norm(xy - survey.xy[row]))
    away = (
        ", on another floor" if floor != outlier.floor else f", {apart_m:.0f} m away" if apart_m > 0 else ""
    )
    outlier.reason = (
        f"It is labelled {place_in_words(outlier.zone, outlier.position)}, but its nearest neighbours in "
        f"signal space are at {place_in_words(zone, outlier.looks_like_position)}{away}."
    )
    return outlier


def _odd(survey: Survey, row: int, score: float) -> Outlier:
    hearing = heard(survey.rssi[row]).sum()
    floor = str(survey.floor[row])
    return Outlier(
        row=int(survey.row[row]),
        zone=str(survey.zone[row]),
        floor=floor,
        position=position_of(floor, survey.xy[row]),
        kind="odd",
        looks_like_zone="",
        looks_like_position=None,
        score=round(float(score), 1),
        reason=(
            f"It resembles no other row: {hearing} of {len(survey.monitors)} monitors heard it, "
            f"the loudest at {np.nanmax(survey.rssi[row]):.0f} dBm."
        ),
    )
