"""One held-out test with the quick model, set up so that it can be run again with something changed."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Ints, Mask
from roomprint.science.data.grouping import ranks_within, stops
from roomprint.science.data.survey import Survey
from roomprint.science.evaluation.quick import NEIGHBOURS, Products, Voters
from roomprint.science.model_selection import Folds, Misses
from roomprint.science.spatial.neighbours import Neighbours, smallest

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
    """A sample of held-out test rows, with the nearest of the rows that they may be matched with."""

    references: Survey
    index: Ints  # of the references in the survey
    tests: Survey
    test_index: Ints  # of the tests among the references
    allowed: Mask  # (tests, references): what each test row may be matched with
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
            smallest(distance, NEIGHBOURS),
            Voters(references),
        )
        misses = what_if.misses()
        return None if np.isnan([misses.zone, misses.metres]).all() else what_if

    def products(self) -> Products:
        """The terms of each test-to-reference distance, from which monitors can be removed."""
        return Products(self.tests.rssi, self.references.rssi, self.allowed)

    def misses(self, neighbours: Neighbours | None = None, rows: Ints | slice = slice(None)) -> Misses:
        """The misses of these test rows with these neighbours; by default, of all with nothing changed."""
        guesses = self.voters.guess(neighbours or self.neighbours)
        return Misses.of(
            self.tests.take(rows), guesses, np.ones(len(guesses.zone), bool), among=self.references
        )
