"""Rows whose signals contradict their label, judged by their neighbours in signal space."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.science.diagnostics.results import Outlier, Position
from roomprint.science.evaluation.folds import visits
from roomprint.science.evaluation.quick import Matrix, Neighbours, Products, Voters, blocks, smallest
from roomprint.science.fingerprints import Floats, Ints, Mask, heard
from roomprint.science.progress import Progress, part_of, silent
from roomprint.science.splits import numbered
from roomprint.science.survey import Survey

WITNESSES: Final = 3  # two rows with the same wrong label cannot vouch for each other
SAMPLE_ROWS: Final = 500
LEAST_NEAR_M: Final = 3.0
NEAR: Final = 1.5  # times the usual distance on the floor between a row and its neighbours in signal space
MISFIT: Final = 1.25  # times the usual distance from one's own place
CONTRAST: Final = 2.0  # times closer to another place than to one's own
ODD: Final = 8.0  # times the usual distance, from everything
MOST: Final = 0.7  # of a visit's rows, or of a row's neighbours
SCREENING_NEIGHBOURS: Final = 7
_FAR: Final = np.float32(np.inf)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """Each row's distance in signal space from its nearest few rows of three kinds; infinite without any."""

    mates: Floats  # of its own visit
    here: Floats  # of other visits, in its zone or near its position
    elsewhere: Floats
    lookalikes: Neighbours  # those of `elsewhere`


def find_outliers(survey: Survey, progress: Progress = silent) -> list[Outlier]:
    """The worst first. Rows without a zone or a position can be odd, but not misplaced."""
    if len(survey) < 4 * WITNESSES:
        return []
    visit = visits(survey)
    evidence = _gather(survey, visit, progress)
    own = np.where(np.isfinite(evidence.here), evidence.here, evidence.mates)
    if not np.isfinite(own).any():
        return []
    usual = max(float(np.median(own[np.isfinite(own)])), 0.005)
    misplaced = np.isfinite(own) & (own > MISFIT * usual) & (own > CONTRAST * evidence.elsewhere)
    # A row that its visit vouches for is wrong only if the visit is: a slip of the finger mislabels them all.
    vouched = evidence.mates < CONTRAST * evidence.elsewhere
    whole_visit = (np.bincount(visit, misplaced) / np.bincount(visit))[visit] >= MOST
    misplaced &= ~vouched | whole_visit
    nearest = np.minimum.reduce([evidence.mates, evidence.here, evidence.elsewhere])
    odd = ~misplaced & np.isfinite(nearest) & (nearest > max(ODD * usual, 0.4))

    guesses = Voters(survey).guess(evidence.lookalikes)
    found = [
        _outlier(
            survey, row, own[row] / usual, str(guesses.zone[row]), str(guesses.floor[row]), guesses.xy[row]
        )
        for row in np.flatnonzero(misplaced)
    ] + [_odd(survey, row, nearest[row] / usual) for row in np.flatnonzero(odd)]
    return sorted(found, key=lambda outlier: (-outlier.score, outlier.row))


def _gather(survey: Survey, visit: Ints, progress: Progress) -> _Evidence:
    places = _Places(survey, _near_m(survey, visit))
    # Wrong rows must not speak for each other, nor against right ones, so witnesses are screened first.
    trusted = np.zeros(len(survey), bool)
    for rows, distance in _distances(survey, part_of(progress, 0, 0.4)):
        closest = _nearest(distance, count=SCREENING_NEIGHBOURS)
        against = np.take_along_axis(places.apart(rows), closest.index, axis=1)
        trusted[rows] = np.average(against, axis=1, weights=1 / (closest.distance + 0.02)) < MOST
    mates, here, lookalikes = [], [], []
    for rows, distance in _distances(survey, part_of(progress, 0.4, 1)):
        distance[:, ~trusted] = np.inf
        same_visit, apart = visit[rows, None] == visit, places.apart(rows)
        mates.append(_mean(_nearest(np.where(same_visit, distance, _FAR))))
        here.append(_mean(_nearest(np.where(apart | same_visit, _FAR, distance))))
        lookalikes.append(_nearest(np.where(apart, distance, _FAR)))
    others = Neighbours(
        np.concatenate([part.index for part in lookalikes]), np.concatenate([p.distance for p in lookalikes])
    )
    return _Evidence(np.concatenate(mates), np.concatenate(here), _mean(others), others)


class _Places:
    def __init__(self, survey: Survey, near_m: float) -> None:
        self._zone = np.where(survey.has_zone, numbered(survey.zone), np.nan).astype(np.float32)
        self._floor, self._xy, self._near_m = numbered(survey.floor), survey.xy, near_m

    def apart(self, rows: Ints) -> Mask:
        """(rows, all rows): whether their labels put them in different places. NaN compares with nothing."""
        zones, metres = np.abs(self._zone[rows, None] - self._zone), cdist(self._xy[rows], self._xy)
        same_floor = self._floor[rows, None] == self._floor
        together = (zones == 0) | (same_floor & (metres <= self._near_m))
        return np.asarray(((zones > 0) | (metres >= 0)) & ~together)


def _distances(survey: Survey, progress: Progress) -> Iterator[tuple[Ints, Matrix]]:
    """From each block of rows to all others."""
    for rows in blocks(len(survey), len(survey)):
        progress("looking for outliers", rows[0] / len(survey))
        distance = Products(survey.rssi[rows], survey.rssi).distances()
        distance[np.arange(len(rows)), rows] = np.inf
        yield rows, distance


def _near_m(survey: Survey, visit: Ints) -> float:
    """How far apart two positions can be and still sound alike: a few metres in an office, more on a campus."""
    placed = np.flatnonzero(survey.has_position)
    if not len(placed):
        return LEAST_NEAR_M
    rows = placed[:: -(-len(placed) // SAMPLE_ROWS)]
    others = visit[rows, None] != visit[placed]
    others &= (survey.xy[rows, None] != survey.xy[placed]).any(axis=2)
    index = smallest(Products(survey.rssi[rows], survey.rssi[placed], others).distances(), 1).index[:, 0]
    apart_m = np.linalg.norm(survey.xy[placed[index]] - survey.xy[rows], axis=1)
    return max(LEAST_NEAR_M, NEAR * float(np.median(apart_m)))


def _nearest(left: Matrix, count: int = WITNESSES) -> Neighbours:
    """Uses up `left`. A few passes of argmin beat a partition, which is slow among equal infinities."""
    rows = np.arange(len(left))
    index, nearest = np.zeros((len(left), count), np.int64), np.zeros((len(left), count))
    for rank in range(count):
        index[:, rank] = left.argmin(axis=1)
        nearest[:, rank] = left[rows, index[:, rank]]
        left[rows, index[:, rank]] = np.inf
    return Neighbours(index, nearest)


def _mean(neighbours: Neighbours) -> Floats:
    found = np.isfinite(neighbours.distance)
    total = neighbours.distance.sum(axis=1, where=found)
    return np.where(found.any(axis=1), total / np.maximum(found.sum(axis=1), 1), np.inf)


def position_of(floor: str, xy: Floats) -> Position | None:
    x, y = np.round(xy, 2).tolist()
    return None if np.isnan(xy).any() else Position(floor=floor, x=x, y=y)


def place_in_words(zone: str, position: Position | None) -> str:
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
