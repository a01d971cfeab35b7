"""Held-out splits that do not flatter: whole devices, visits or points, never single rows.

Fingerprints taken a second apart are nearly copies, so a split by rows tests on the training data.
"""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from roomprint.science.data.fingerprints import Ints
from roomprint.science.data.grouping import numbered, points, visits
from roomprint.science.data.survey import Survey

Grouping = Literal["device", "visit", "point", "stretch"]

STRETCHES_PER_ZONE: Final = 4


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints  # indices of rows
    test: Ints


def stretches(survey: Survey) -> Ints:
    """Each zone's rows cut into a few runs in time: the last resort, where it was visited only once."""
    zone = numbered(survey.floor, survey.zone)
    order = np.lexsort((survey.time, survey.device, zone))
    sizes = np.bincount(zone)
    rank = np.empty(len(survey), np.int64)
    rank[order] = np.arange(len(survey)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return numbered(zone, rank * STRETCHES_PER_ZONE // sizes[zone])


def groups(survey: Survey, by: Grouping) -> Ints:
    if by == "device":
        return numbered(survey.device)
    return {"visit": visits, "point": points, "stretch": stretches}[by](survey)


def best_grouping(survey: Survey) -> Grouping:
    """The strictest grouping under which most rows' zones (or floors) are still known when held out."""
    measured = survey.take(~survey.virtual)
    place = numbered(measured.floor, measured.zone)
    choices: tuple[Grouping, ...] = ("device", "point", "visit")
    for by in choices:
        first_rows = np.unique(numbered(place, groups(measured, by)), return_index=True)[1]
        seen_twice = np.bincount(place[first_rows]) > 1
        if len(measured) and seen_twice[place].mean() >= 0.8:
            return by
    return "stretch"


def held_out(survey: Survey, by: Grouping | None = None, folds: int = 5, seed: int = 0) -> list[Split]:
    """Up to `folds` splits, which between them test each measured row once; none if there is one group.

    Virtual rows are in neither part: they were made from the measured rows, the held-out ones included.
    """
    rows = np.flatnonzero(~survey.virtual)
    measured = survey.take(rows)
    group = groups(measured, by or best_grouping(measured))
    first_rows = np.unique(group, return_index=True)[1]
    if len(first_rows) < 2:
        return []
    # Dealing the groups out zone by zone keeps every zone in as many training sets as it can be.
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    order = np.lexsort((shuffled, numbered(measured.floor, measured.zone)[first_rows]))
    count = min(folds, len(first_rows))
    fold = (np.argsort(order) % count)[group]
    return [Split(rows[fold != index], rows[fold == index]) for index in range(count)]
