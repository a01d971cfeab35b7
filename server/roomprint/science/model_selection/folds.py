"""Dealing a survey's rows into folds by whole devices, points or visits.

Fingerprints taken a second apart are nearly copies, so a split by single rows would test on training data.
"""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
from scipy.spatial import KDTree

from roomprint.science.data.fingerprints import Ints, Mask
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import (
    PATCH_M,
    is_continuous_walk,
    numbered,
    points,
    ranks_within,
    visits,
)
from roomprint.science.data.survey import Survey
from roomprint_shared.errors import BadInputError

HeldOutUnit = Literal["device", "point", "visit"]
SplitChoice = Literal["auto", HeldOutUnit]
# A stretch is a run of one zone's rows in time. It flatters, and is only for zones that were visited once.
Grouping = Literal[HeldOutUnit, "stretch"]

STRICTEST_FIRST: Final[tuple[HeldOutUnit, ...]] = ("device", "point", "visit")
FOLDS: Final = 5
ENOUGH_JUDGED: Final = 0.8  # an earlier unit is preferred while it judges this share of what the best does
BUFFER_S: Final = 2.0  # rows this close in time to a held-out row are left out of training too
SAME_GROUND_M: Final = 5.0  # another device has covered a position if it came about this close
STRETCHES_PER_ZONE: Final = 4


@dataclass(frozen=True, eq=False)
class Split:
    """Indices of the survey's rows, as scikit-learn's `cv` takes them."""

    train: Ints
    test: Ints


@dataclass(frozen=True, eq=False)
class Folds:
    """Several splits of one survey, which between them test each row once."""

    unit: HeldOutUnit
    fold: Ints  # (rows,): the fold in which each row is tested
    train: Mask  # (folds, rows)
    judged: Mask  # (rows,): those whose zone, or else floor, is in their fold's training rows

    @classmethod
    def of(cls, survey: Survey, unit: HeldOutUnit, fold: Ints, train: Mask) -> "Folds":
        """These folds, with the rows that they can judge worked out."""
        zone_known, floor_known = (
            _in_training(numbered(names), fold, train) for names in (survey.zone, survey.floor)
        )
        return cls(unit, fold, train, np.where(survey.has_zone, zone_known, floor_known))

    def take(self, rows: Ints) -> "Folds":
        """The folds of some of the rows."""
        return Folds(self.unit, self.fold[rows], self.train[:, rows], self.judged[rows])


def make_folds(survey: Survey, split: SplitChoice, count: int, seed: int) -> Folds | None:
    """Up to `count` folds of a survey whose rows are all measured; None if it is all one group.

    "auto" takes the first unit that still leaves most rows' places something to train on.
    """
    return _first_that_judges(survey, _most_like_use(survey) if split == "auto" else (split,), count, seed)


def _most_like_use(survey: Survey) -> tuple[HeldOutUnit, ...]:
    """The units in the order in which their figures come closest to those of later use."""
    if is_continuous_walk(survey):
        # A walk covers the ground that it passes, and holding out patches of it would cut holes in the map.
        return "device", "visit", "point"
    # Another device at the very same points says nothing of the error in metres between them.
    return STRICTEST_FIRST if survey.has_zone.any() else ("point", "device", "visit")


def same_point_folds(survey: Survey) -> Folds | None:
    """Two folds: the earlier half of each point's rows, and the later. None if no row can be judged.

    They flatter, since the halves share their fading, and serve only as a bound on what a map can give.
    """
    fold = _runs(survey, points(survey), 2)
    train = fold != np.arange(2)[:, None]
    if not fold.any():
        return None
    if is_continuous_walk(survey):
        train &= ~_beside_held_out(survey, ~train)
    judged = _in_training(numbered(points(survey), survey.zone), fold, train)
    return Folds("point", fold, train, judged) if judged.any() else None


def period_folds(survey: Survey, like: Folds) -> Folds | None:
    """Folds that each hold out an unbroken period. None unless they judge about as much as `like` does."""
    if np.isnan(survey.time).any():
        return None
    fold = _runs(survey, np.zeros(len(survey), np.int64), FOLDS)
    held = fold == np.arange(fold.max() + 1)[:, None]
    # A period's edge cuts a visit in two, and the other part must not be trained on.
    visit = visits(survey)
    folds = Folds.of(survey, "visit", fold, np.array([~np.isin(visit, visit[rows]) for rows in held]))
    covered = folds.judged & (survey.has_zone | _in_training(points(survey), fold, folds.train))
    return folds if covered.sum() >= ENOUGH_JUDGED * like.judged.sum() else None


def calibration_folds(survey: Survey, count: int, seed: int) -> Folds | None:
    """The folds most like later use, which comes back to surveyed ground: by visit, or else by point.

    Holding out devices or patches of a walk is stricter than use, and would make every radius too wide.
    """
    return _first_that_judges(survey, ("visit", "point"), count, seed)


def _first_that_judges(survey: Survey, units: tuple[HeldOutUnit, ...], count: int, seed: int) -> Folds | None:
    options = [
        Folds.of(survey, unit, *dealt) for unit in units if (dealt := _deal(survey, unit, count, seed))
    ]
    if not options:
        return None
    shares = [_covered(survey, folds).mean() for folds in options]
    return next(f for f, share in zip(options, shares, strict=True) if share >= ENOUGH_JUDGED * max(shares))


@refuses_tables
def held_out(survey: Survey, by: Grouping | None = None, folds: int = FOLDS, seed: int = 0) -> list[Split]:
    """Up to `folds` splits, which between them test each measured row once; none if there is one group.

    By default they are the splits that `evaluate` uses or, where that can judge nothing, stretches.
    Virtual rows are in neither part: they were made from the measured rows, the held-out ones included.
    """
    if by not in (None, *STRICTEST_FIRST, "stretch"):
        raise BadInputError(f"cannot hold out by {by!r}; choose {', '.join(STRICTEST_FIRST)} or stretch")
    rows = np.flatnonzero(~survey.virtual)
    measured = survey.take(rows)
    if by is None:
        chosen = make_folds(measured, "auto", folds, seed)
        by = chosen.unit if chosen and chosen.judged.any() else "stretch"
    if (dealt := _deal(measured, by, folds, seed)) is None:
        return []
    fold, train = dealt
    return [Split(rows[kept], rows[fold == index]) for index, kept in enumerate(train) if kept.any()]


def groups(survey: Survey, by: Grouping) -> Ints:
    """A number for each row, shared by the rows that are held out together."""
    if by == "device":
        return numbered(survey.device)
    return {"visit": visits, "point": points, "stretch": _stretches}[by](survey)


def _stretches(survey: Survey) -> Ints:
    zone = numbered(survey.floor, survey.zone)
    return numbered(zone, _runs(survey, zone, STRETCHES_PER_ZONE))


def _runs(survey: Survey, place: Ints, count: int) -> Ints:
    """For each row, which of `count` equal runs of its place's rows it is in, by device and then time."""
    order = np.lexsort((survey.time, survey.device))
    rank = ranks_within(place[order])[np.argsort(order)]
    return np.asarray(rank * count // np.bincount(place)[place])


def _deal(survey: Survey, by: Grouping, count: int, seed: int) -> tuple[Ints, Mask] | None:
    """Each row's fold, and each fold's training rows."""
    group = groups(survey, by)
    first_rows = np.unique(group, return_index=True)[1]
    if len(first_rows) < 2:
        return None
    count = min(count, len(first_rows))
    zone = numbered(survey.floor, survey.zone)[first_rows]
    if by == "device":
        fold = _devices_apart(survey, group, count)[group]
    elif by == "visit" and survey.has_zone.any() and np.bincount(zone).max() > 1:
        # Each zone's first visits are held out together, then its second, and so on. Otherwise a visit is
        # drawn to the next room as it sounded a minute later, which never happens to a device in use.
        order = np.argsort(survey.time[first_rows], kind="stable")
        fold = (ranks_within(zone[order])[np.argsort(order)] % count)[group]
    else:
        # Dealing the groups out zone by zone keeps every zone in as many training sets as it can be.
        shuffled = np.random.default_rng(seed).permutation(len(first_rows))
        fold = (np.argsort(np.lexsort((shuffled, zone))) % count)[group]
    train = fold != np.arange(fold.max() + 1)[:, None]
    if by == "stretch" or (by != "device" and is_continuous_walk(survey)):
        train &= ~_beside_held_out(survey, ~train)
    return fold, train


def _devices_apart(survey: Survey, device: Ints, count: int) -> Ints:
    """Each device's fold. Two that surveyed one place are kept apart, so that each can test the other."""
    place = numbered(survey.floor, survey.zone, np.where(survey.has_zone, -1, _ground(survey)))
    surveyed = np.zeros((device.max() + 1, place.max() + 1), bool)
    surveyed[device, place] = True
    sizes, fold = np.bincount(device), np.zeros(len(surveyed), np.int64)
    places, rows = np.zeros((count, surveyed.shape[1]), bool), np.zeros(count, np.int64)
    for each in np.argsort(-sizes, kind="stable"):
        fold[each] = np.lexsort((rows, (places & surveyed[each]).sum(axis=1)))[0]
        places[fold[each]] |= surveyed[each]
        rows[fold[each]] += sizes[each]
    return fold


def _ground(survey: Survey) -> Ints:
    """A number for each row's square of `SAME_GROUND_M`."""
    return numbered(survey.floor, *np.floor(np.nan_to_num(survey.xy) / SAME_GROUND_M).T)


def _in_training(label: Ints, fold: Ints, train: Mask) -> Mask:
    known = np.array([np.bincount(label[rows], minlength=label.max() + 1) > 0 for rows in train])
    return np.asarray(known[fold, label])


def _covered(survey: Survey, folds: Folds) -> Mask:
    """The judged rows, less those on ground that only their own device, or visit of a walk, surveyed."""
    if folds.unit == "visit" and is_continuous_walk(survey):
        return folds.judged & _in_training(points(survey), folds.fold, folds.train)
    if folds.unit == "device":
        return folds.judged & (survey.has_zone | _in_training(_ground(survey), folds.fold, folds.train))
    return folds.judged


def _beside_held_out(survey: Survey, held_out: Mask) -> Mask:
    # Without times, rows are taken to be a second apart.
    seconds = np.where(np.isnan(survey.time), np.arange(len(survey)), survey.time)
    scaled = np.column_stack(
        [2.0 * numbered(survey.device), seconds / BUFFER_S, np.nan_to_num(survey.xy) / PATCH_M]
    )
    return np.array([KDTree(scaled[rows]).query(scaled, p=np.inf)[0] <= 1 for rows in held_out])
