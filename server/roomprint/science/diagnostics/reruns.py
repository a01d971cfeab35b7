"""The held-out test, run again on less of the survey, to predict what more of it would gain.

More is always taken to gain half of what as much less loses, since returns diminish.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask, Names, any_heard, heard
from roomprint.science.data.grouping import stops
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.what_if import MAX_REFERENCES, thinned
from roomprint.science.evaluation.results import EvaluateOptions
from roomprint.science.evaluation.scoring import Tested, cross_test
from roomprint.science.model_selection import Folds, Misses
from roomprint.science.progress import silent

MONITOR_GROUPS: Final = 4  # each is left out in turn


@dataclass(frozen=True, eq=False)
class Reruns:
    """A sample of the survey, with its folds and the estimator to test."""

    survey: Survey
    index: Ints  # of the sample in the tested rows
    folds: Folds
    options: EvaluateOptions
    layout: Layout
    by_zone: bool  # whether the loss is a wrong zone, or else metres
    curable: float  # the share of the tested loss that is not due to wrong labels

    @classmethod
    def of(cls, tested: Tested, trusted: Mask, options: EvaluateOptions, layout: Layout) -> "Reruns | None":
        """A sample of the tested rows that are `trusted`. None if none of them was judged."""
        by_zone = tested.evaluation.accuracy is not None
        loss = tested.misses.zone if by_zone else tested.misses.metres
        if tested.folds is None or np.isnan(loss[trusted]).all():
            return None
        index = np.flatnonzero(trusted)[thinned(tested.truth.take(trusted), MAX_REFERENCES, options.seed)]
        curable = float(np.nansum(loss[trusted]) / (np.nansum(loss) or 1))
        return cls(
            tested.truth.take(index), index, tested.folds.take(index), options, layout, by_zone, curable
        )

    @cached_property
    def loss(self) -> Floats:
        """(rows,): 1 for a wrong zone, or the error in metres; NaN where a row cannot be judged."""
        return self._loss(self.survey, self.folds)

    def saving_by_doubling(self) -> float:
        """The share of the loss that twice as many stops would remove."""
        half, folds = self._half(), self.folds
        halved = [replace(folds, train=folds.train & kept) for kept in (half, ~half)]
        rise = self._rise([self._loss(self.survey, each) for each in halved])
        return self.curable * (1 - float(np.sqrt(1 / rise)))

    def saving_by_monitor(self) -> float:
        """The share of the loss that one more monitor would remove, if it is as useful as the others."""
        hearing = np.array(self.survey.monitors)[heard(self.survey.rssi).any(axis=0)]
        count = len(hearing)
        shuffled = np.random.default_rng(self.options.seed).permutation(hearing)
        groups = np.array_split(shuffled, min(count, MONITOR_GROUPS))
        fewer = [self.survey.with_monitors(np.setdiff1d(hearing, group).tolist()) for group in groups]
        rise = self._rise([self._loss(survey, self.folds) for survey in fewer])
        # The loss is taken to fall as a power of the number of monitors.
        power = np.log(rise) / -np.log(1 - 1 / len(groups))
        return self.curable * float(1 - (count / (count + 1)) ** (power / 2))

    def misses_with_zones(self, zone: Names) -> Floats:
        """For each tested row, 1 for a wrong zone if the rows had these zones; NaN where it is not judged."""
        zoned, misses = replace(self.survey, zone=zone[self.index]), np.full(len(zone), np.nan)
        misses[self.index] = self._misses(zoned, self.folds, Layout(monitors=self.layout.monitors)).zone
        return misses

    def _half(self) -> Mask:
        """Every other stop of each zone, in a random order."""
        stop = stops(self.survey)
        zone = self.survey.zone[np.unique(stop, return_index=True)[1]]
        order = np.lexsort((np.random.default_rng(self.options.seed).random(len(zone)), zone))
        return np.asarray(np.argsort(order) % 2 == 0)[stop]

    def _rise(self, others: list[Floats]) -> float:
        """How many times the loss is in other runs, over the rows that they can judge; at least 1."""
        both = ~np.isnan(others) & ~np.isnan(self.loss)
        before = np.where(both, self.loss, 0).sum()
        return max(float(np.where(both, others, 0).sum() / before), 1.0) if before else 1.0

    def _loss(self, survey: Survey, folds: Folds) -> Floats:
        misses = self._misses(survey, folds, self.layout.among(survey.monitors))
        return misses.zone if self.by_zone else misses.metres

    def _misses(self, survey: Survey, folds: Folds, layout: Layout) -> Misses:
        # Rows that only a left-out monitor heard can be neither learned from nor located.
        usable = any_heard(survey.rssi)
        folds = Folds.of(survey, folds.unit, folds.fold, folds.train & usable)
        return cross_test(
            survey, replace(folds, judged=folds.judged & usable), self.options, layout, silent
        ).misses
