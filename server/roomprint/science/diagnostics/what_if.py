"""One held-out test with the quick model, set up so that it can be run again with something changed."""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.data.grouping import ranks_within, stops
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.results import Improvement
from roomprint.science.evaluation.quick import NEIGHBOURS, Products, Voters
from roomprint.science.evaluation.scoring import Misses, mean_of
from roomprint.science.model_selection import Folds
from roomprint.science.spatial.neighbours import Matrix, Neighbours, smallest

MAX_REFERENCES: Final = 4000
MAX_TESTS: Final = 2000


def thinned(survey: Survey, most: int, seed: int) -> Ints:
    """At most `most` rows, in order. Every stop keeps one row before any keeps a second."""
    if len(survey) <= most:
        return np.arange(len(survey))
    shuffled = np.random.default_rng(seed).permutation(len(survey))
    return np.sort(shuffled[np.argsort(ranks_within(stops(survey)[shuffled]), kind="stable")[:most]])


@dataclass(frozen=True, eq=False)
class WhatIf:
    """A sample of held-out test rows, with their distances to the rows that they may be matched with."""

    references: Survey
    index: Ints  # of the references in the survey
    tests: Survey
    test_index: Ints  # of the tests among the references
    allowed: Mask  # (tests, references): what each test row may be matched with
    distance: Matrix
    neighbours: Neighbours
    voters: Voters

    @classmethod
    def of(cls, survey: Survey, folds: Folds, seed: int) -> "WhatIf | None":
        """Set the test up from the survey's folds. None if no row can be judged."""
        rows = thinned(survey, MAX_REFERENCES, seed)
        references, folds = survey.take(rows), folds.take(rows)
        judged = np.flatnonzero(folds.judged & (folds.train.sum(axis=1) > 0)[folds.fold])
        if not len(judged):
            return None
        index = judged[thinned(references.take(judged), MAX_TESTS, seed)]
        allowed = folds.train[folds.fold[index]]
        distance = Products(references.rssi[index], references.rssi, allowed).distances()
        what_if = cls(
            references,
            rows,
            references.take(index),
            index,
            allowed,
            distance,
            smallest(distance, NEIGHBOURS),
            Voters(references),
        )
        return None if np.isnan(what_if.loss(what_if.misses())).all() else what_if

    @property
    def measure(self) -> Literal["accuracy", "mean_error_m"]:
        """What advice is ranked by: zones where there are some to tell apart, else metres."""
        zones = self.references.zone[self.references.has_zone]
        return "accuracy" if self.tests.has_zone.any() and (zones != zones[0]).any() else "mean_error_m"

    def products(self) -> Products:
        """The terms of each test-to-reference distance, from which monitors can be removed."""
        return Products(self.tests.rssi, self.references.rssi, self.allowed)

    def misses(self, neighbours: Neighbours | None = None, rows: Ints | slice = slice(None)) -> Misses:
        """The misses of these test rows with these neighbours; by default, of all with nothing changed."""
        guesses = self.voters.guess(neighbours or self.neighbours)
        return Misses.of(
            self.tests.take(rows), guesses, np.ones(len(guesses.zone), bool), among=self.references
        )

    def misses_without(self, references: Mask) -> Misses:
        """The test rows' misses if the references in this (references,) mask were dropped."""
        return self.misses(smallest(np.where(references, np.float32(np.inf), self.distance), NEIGHBOURS))

    def loss(self, misses: Misses) -> Floats:
        """(tests,): 1 for a wrong zone or, on a survey without zones, the error in metres."""
        return misses.zone if self.measure == "accuracy" else misses.metres

    def mean_loss(self, misses: Misses) -> float:
        """The mean of `loss` over the rows that can be judged, or 0 if there is none."""
        return mean_of(self.loss(misses)) or 0.0

    def gain(self, before: float, after: float, basis: Literal["measured", "predicted"]) -> Improvement:
        """A change in the mean loss, as zone accuracy or mean error before and after."""
        if self.measure == "accuracy":
            before, after = 1 - before, 1 - after
        return Improvement(measure=self.measure, before=before, after=after, basis=basis)
