"""What losing each monitor would cost, and which ones add nothing."""

from dataclasses import replace
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask, Names, heard
from roomprint.science.data.grouping import stops
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.results import MonitorValue
from roomprint.science.diagnostics.what_if import WhatIf
from roomprint.science.evaluation.quick import NEIGHBOURS, Products
from roomprint.science.model_selection import Misses, mean_of
from roomprint.science.progress import Progress
from roomprint.science.spatial.neighbours import smallest

# What all the spare monitors together may cost.
SPARE_ACCURACY: Final = 0.005
SPARE_ERROR_SHARE: Final = 0.01
HARD_HIT: Final = 0.05  # of a zone's rows
OFTEN_HEARD: Final = 0.25
FEWEST_LEFT: Final = 3


def monitor_values(survey: Survey, what_if: WhatIf | None, progress: Progress) -> list[MonitorValue]:
    """What losing each monitor would cost, the most valuable first. A lost one is not listening."""
    share = heard(survey.rssi).mean(axis=0)
    values = [
        MonitorValue(
            monitor=monitor,
            heard=share[column],
            accuracy_lost=None,
            error_added_m=None,
            floor_accuracy_lost=None,
            hardest_hit="",
            spare=bool(share[column] == 0),
        )
        for column, monitor in enumerate(survey.monitors)
    ]
    if what_if is None:
        return sorted(values, key=lambda value: -value.heard)
    products, base, stop = what_if.products(), what_if.misses(), stops(what_if.tests)
    doubt = []
    for column, value in enumerate(values):
        progress("taking out each monitor", 0.6 * column / len(values))
        misses = _without(what_if, products, base, column)
        value.accuracy_lost = mean_of(misses.zone - base.zone)
        value.floor_accuracy_lost = mean_of(misses.floor - base.floor)
        value.error_added_m = mean_of(misses.metres - base.metres)
        value.hardest_hit = _hardest_hit(what_if.tests.zone, misses.zone - base.zone)
        doubt.append(_at_most(base, misses, stop).tolist())
    order = sorted(range(len(values)), key=doubt.__getitem__)
    _mark_spare(what_if, products, values, order, _serves_untested(survey, what_if), progress)
    return sorted(values, key=lambda value: (-(value.accuracy_lost or 0), -(value.error_added_m or 0)))


def _without(what_if: WhatIf, products: Products, base: Misses, column: int) -> Misses:
    """The misses with one monitor not listening.

    To save time, only the rows that it heard are located again. Its silence also helps to locate the other
    rows, so on a site with few monitors all rows are.
    """
    hears = heard(what_if.tests.rssi[:, column])
    rows = np.flatnonzero(hears | (len(what_if.tests.monitors) <= 60))
    misses = replace(base, zone=base.zone.copy(), floor=base.floor.copy(), metres=base.metres.copy())
    if len(rows):
        redone = what_if.misses(smallest(products.distances(rows, without=column), NEIGHBOURS), rows)
        misses.zone[rows], misses.floor[rows], misses.metres[rows] = redone.zone, redone.floor, redone.metres
    return misses


def _mark_spare(
    what_if: WhatIf,
    products: Products,
    values: list[MonitorValue],
    order: list[int],
    needed: Mask,
    progress: Progress,
) -> None:
    """Find the spare monitors by removing them one at a time, the cheapest first.

    Removals accumulate, because each of two redundant monitors looks useless while the other is there. Each
    is charged the upper bound of its cost, and a gain counts as zero. Otherwise the search overfits the test
    rows, and calls hundreds of a campus's monitors spare that are not.
    """
    now, stop = what_if.misses(), stops(what_if.tests)
    budget = np.array([SPARE_ACCURACY, SPARE_ACCURACY, SPARE_ERROR_SHARE * (mean_of(now.metres) or 0)])
    left = sum(not value.spare for value in values)
    for done, column in enumerate(order):
        progress("taking out each monitor", 0.6 + 0.4 * done / len(order))
        value = values[column]
        dear = (value.accuracy_lost or 0) > budget[0] or (value.error_added_m or 0) > budget[2]
        if value.spare or needed[column] or dear or left <= FEWEST_LEFT:
            continue
        misses = _without(what_if, products, now, column)
        cost = _at_most(now, misses, stop)
        if (cost <= budget).all():
            products.remove(column)
            now, value.spare, left, budget = misses, True, left - 1, budget - cost


def _at_most(before: Misses, after: Misses, stop: Ints) -> Floats:
    """The rise in wrong zones, wrong floors and metres: its mean and two standard errors, or else 0."""
    bounds = []
    for added in (after.zone - before.zone, after.floor - before.floor, after.metres - before.metres):
        by_stop = np.bincount(stop, np.nan_to_num(added))
        bounds.append((by_stop.sum() + 2 * np.linalg.norm(by_stop)) / max(int((~np.isnan(added)).sum()), 1))
    return np.maximum(bounds, 0)


def _serves_untested(survey: Survey, what_if: WhatIf) -> Mask:
    """Monitors that hear a zone in which no test row stands: the test cannot say what they add there."""
    untested = np.setdiff1d(survey.zone[survey.has_zone], what_if.tests.zone)
    shares = [heard(survey.rssi[survey.zone == zone]).mean(axis=0) for zone in untested]
    return np.asarray(np.max([np.zeros(len(survey.monitors)), *shares], axis=0) >= OFTEN_HEARD)


def _hardest_hit(zone: Names, added: Floats) -> str:
    judged = ~np.isnan(added)
    zones, which = np.unique(zone[judged], return_inverse=True)
    share = np.bincount(which, added[judged]) / np.bincount(which)
    return str(zones[share.argmax()]) if share.max(initial=0) >= HARD_HIT else ""
