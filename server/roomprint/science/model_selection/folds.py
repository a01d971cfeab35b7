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
ENOUGH_JUDGED: Final = 0.8  # a stricter split is preferred while it judges this share of what the best does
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

    "auto" takes the strictest unit that still leaves most rows' zones something to train on.
    """
    return _first_that_judges(survey, STRICTEST_FIRST if split == "auto" else (split,), count, seed)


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
    order = np.lexsort((survey.time, survey.device))
    rank = ranks_within(zone[order])[np.argsort(order)]
    return numbered(zone, rank * STRETCHES_PER_ZONE // np.bincount(zone)[zone])


def _deal(survey: Survey, by: Grouping, count: int, seed: int) -> tuple[Ints, Mask] | None:
    """Each row's fold, and each fold's training rows."""
    group = groups(survey, by)
    first_rows = np.unique(group, return_index=True)[1]
    if len(first_rows) < 2:
        return None
    # Dealing the groups out zone by zone keeps every zone in as many training sets as it can be.
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    order = np.lexsort((shuffled, numbered(survey.floor, survey.zone)[first_rows]))
    count = min(count, len(first_rows))
    fold = (np.argsort(order) % count)[group]
    train = fold != np.arange(count)[:, None]
    if by == "stretch" or (by != "device" and is_continuous_walk(survey)):
        train &= ~_beside_held_out(survey, ~train)
    return fold, train


def _in_training(label: Ints, fold: Ints, train: Mask) -> Mask:
    known = np.array([np.bincount(label[rows], minlength=label.max() + 1) > 0 for rows in train])
    return np.asarray(known[fold, label])


def _covered(survey: Survey, folds: Folds) -> Mask:
    """The judged rows, less those that would blame a device for ground that it alone surveyed."""
    if folds.unit != "device":
        return folds.judged
    square = numbered(survey.floor, *np.floor(np.nan_to_num(survey.xy) / SAME_GROUND_M).T)
    return folds.judged & (survey.has_zone | _in_training(square, folds.fold, folds.train))


def _beside_held_out(survey: Survey, held_out: Mask) -> Mask:
    # Without times, rows are taken to be a second apart.
    seconds = np.where(np.isnan(survey.time), np.arange(len(survey)), survey.time)
    scaled = np.column_stack(
        [2.0 * numbered(survey.device), seconds / BUFFER_S, np.nan_to_num(survey.xy) / PATCH_M]
    )
    return np.array([KDTree(scaled[rows]).query(scaled, p=np.inf)[0] <= 1 for rows in held_out])
