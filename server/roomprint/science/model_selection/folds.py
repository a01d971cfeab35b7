"""Which rows are held out together. Rows that were measured side by side never train and test each other."""

from dataclasses import dataclass, replace
from typing import Final, Literal

import numpy as np
from scipy.spatial import KDTree

from roomprint.science.data import grouping
from roomprint.science.data.fingerprints import Ints, Mask
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.model_selection import splits

HeldOutUnit = Literal["device", "point", "visit"]
SplitChoice = Literal["auto", HeldOutUnit]

STRICTEST_FIRST: Final[tuple[HeldOutUnit, ...]] = ("device", "point", "visit")
ENOUGH_JUDGED: Final = 0.8  # a stricter split is preferred while it judges this share of what the best does
PATCH_M: Final = 3.0  # on a continuous walk, a square of this side counts as one point
SIDE_BY_SIDE_S: Final = 2.0  # the rows of a walk that just precede or follow a held-out one
SAME_GROUND_M: Final = 5.0  # another device has covered a position if it came about this close


@dataclass(frozen=True, eq=False)
class Folds:
    unit: HeldOutUnit
    fold: Ints  # the fold in which each row is tested
    train: Mask  # (folds, rows)
    judged: Mask  # rows whose zone, or else floor, is in their fold's training rows

    @classmethod
    def of(cls, survey: Survey, unit: HeldOutUnit, fold: Ints, train: Mask) -> "Folds":
        zone_known, floor_known = (
            _in_training(numbered(names), fold, train) for names in (survey.zone, survey.floor)
        )
        return cls(unit, fold, train, np.where(survey.has_zone, zone_known, floor_known))

    def take(self, rows: Ints) -> "Folds":
        return Folds(self.unit, self.fold[rows], self.train[:, rows], self.judged[rows])


def points(survey: Survey) -> Ints:
    """A number for each surveyed point, or each patch of a continuous walk."""
    if _is_walk(survey):
        survey = replace(survey, xy=np.floor(survey.xy / PATCH_M) * PATCH_M)
    return grouping.points(survey)


def visits(survey: Survey) -> Ints:
    """A number for each stay of a device at a point. Only a pause ends one: stepping out briefly does not."""
    stay = numbered(survey.device, points(survey))
    order = np.lexsort((survey.time, stay))
    begins = np.ones(len(survey), bool)
    begins[1:] = (np.diff(stay[order]) != 0) | (np.diff(survey.time[order]) > grouping.VISIT_GAP_S)
    number = np.empty(len(survey), np.int64)
    number[order] = np.cumsum(begins) - 1
    return number


def turns(group: Ints) -> Ints:
    """How many earlier rows are in each row's group."""
    return np.argsort(np.argsort(group, kind="stable")) - np.searchsorted(np.sort(group), group)


def make_folds(survey: Survey, split: SplitChoice, count: int, seed: int) -> Folds | None:
    """Folds of a survey whose rows are all measured and labelled; None if it is all one group."""
    units = STRICTEST_FIRST if split == "auto" else (split,)
    options = [folds for unit in units if (folds := _deal(survey, unit, count, seed))]
    if not options:
        return None
    shares = [_covered(survey, folds).mean() for folds in options]
    return next(f for f, share in zip(options, shares, strict=True) if share >= ENOUGH_JUDGED * max(shares))


def _deal(survey: Survey, unit: HeldOutUnit, count: int, seed: int) -> Folds | None:
    group = numbered(survey.device) if unit == "device" else {"point": points, "visit": visits}[unit](survey)
    dealt = splits.held_out(replace(survey, device=group.astype(np.str_)), "device", count, seed)
    if not dealt:
        return None
    fold = np.empty(len(survey), np.int64)
    for index, split in enumerate(dealt):
        fold[split.test] = index
    train = fold != np.arange(len(dealt))[:, None]
    if unit != "device" and _is_walk(survey):
        train &= ~_beside_held_out(survey, ~train)
    return Folds.of(survey, unit, fold, train)


def _in_training(label: Ints, fold: Ints, train: Mask) -> Mask:
    known = np.array([np.bincount(label[rows], minlength=label.max() + 1) > 0 for rows in train])
    return np.asarray(known[fold, label])


def _covered(survey: Survey, folds: Folds) -> Mask:
    """The judged rows, less those that would blame a device for ground that it alone surveyed."""
    if folds.unit != "device":
        return folds.judged
    square = numbered(survey.floor, *np.floor(np.nan_to_num(survey.xy) / SAME_GROUND_M).T)
    return folds.judged & (survey.has_zone | _in_training(square, folds.fold, folds.train))


def _is_walk(survey: Survey) -> bool:
    """Whether most rows were taken a short step after the one before."""
    placed = np.flatnonzero(survey.has_position)
    order = placed[np.lexsort((survey.time[placed], survey.device[placed]))]
    step_m = np.linalg.norm(np.diff(survey.xy[order], axis=0), axis=1)
    paused = np.diff(survey.time[order]) > 5 * SIDE_BY_SIDE_S
    return len(step_m) > 0 and bool(((step_m > 0) & (step_m < PATCH_M * 2 / 3) & ~paused).mean() > 0.5)


def _beside_held_out(survey: Survey, held_out: Mask) -> Mask:
    # Without times, rows are taken to be a second apart.
    seconds = np.where(np.isnan(survey.time), np.arange(len(survey)), survey.time)
    scaled = np.column_stack(
        [2.0 * numbered(survey.device), seconds / SIDE_BY_SIDE_S, np.nan_to_num(survey.xy) / PATCH_M]
    )
    return np.array([KDTree(scaled[rows]).query(scaled, p=np.inf)[0] <= 1 for rows in held_out])
