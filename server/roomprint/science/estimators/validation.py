"""Trials: parts of a survey held out, and scored against a field that was learned without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask, any_heard, heard
from roomprint.science.data.grouping import numbered, visits
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.estimators.posterior import Calibration, Decoder, Posterior
from roomprint.science.estimators.tiles import Scores
from roomprint.science.model_selection import Grouping, held_out

ROWS_PER_TRIAL: Final = 300
FOLDS: Final = 5
FOLDS_TRIED: Final = 3  # of each grouping
FEWEST_ROWS: Final = 20  # below this, held-out figures are mostly luck
# A survey is one day's radio weather. Months later each link is a little off, and some are missed.
DRIFT_DB: Final = 2.0
DEVICE_GAIN_DB: Final = 6.0
MISSED: Final = 0.05


@dataclass(frozen=True, eq=False)
class Fold:
    train: Survey
    test: Survey  # with drift added
    by: Grouping


def folds_of(survey: Survey, seed: int) -> list[Fold]:
    """Whole visits held out, to stand for another day or device; and whole points, for unsurveyed ground."""
    survey = survey.take(~survey.virtual)
    if len(survey) < FEWEST_ROWS:
        return []
    random = np.random.default_rng(seed)
    place = numbered(survey.floor, survey.zone)
    visits_per_place = np.bincount(place[np.unique(visits(survey), return_index=True)[1]])
    revisited = (visits_per_place[place] > 1).sum() >= FEWEST_ROWS
    groupings: list[Grouping] = ["visit" if revisited else "stretch"]
    if survey.has_position.sum() >= FEWEST_ROWS:
        groupings.append("point")
    folds = []
    for by in groupings:
        for split in held_out(survey, by, FOLDS, seed)[:FOLDS_TRIED]:
            rows = split.test[survey.has_position[split.test]] if by == "point" else split.test
            rows = np.sort(random.permutation(rows)[:ROWS_PER_TRIAL])
            if len(test := _drifted(survey.take(rows), random)):
                folds.append(Fold(survey.take(split.train), test, by))
    return folds


def _drifted(test: Survey, random: np.random.Generator) -> Survey:
    shape = test.rssi.shape
    change = random.normal(0, DRIFT_DB, shape) + random.normal(0, DEVICE_GAIN_DB, (len(test), 1))
    missed = heard(test.rssi) & (random.random(shape) < MISSED)
    rssi = np.where(missed, -np.inf, test.rssi + change).astype(np.float32)
    return replace(test, rssi=rssi).take(any_heard(rssi))


@dataclass(frozen=True, eq=False)
class ScoredFold:
    """The scorers' scores for each held-out row's likeliest cells, which can be weighed again cheaply."""

    test: Survey
    by: Grouping
    decoder: Decoder
    cells: Ints  # (rows, candidates)
    scores: Scores  # (scorers, rows, candidates)
    log_prior: Scores
    virtual: Mask
    misfit_db: Floats
    zone: Ints  # the true zone's number; 0 where there is none, or the rest of the survey lacks it

    @classmethod
    def of(cls, fold: Fold, field: SignalField, layout: Layout) -> Self:
        model, decoder = LogLinearModel(field), Decoder(field.cells, layout, Calibration(1.0, 1.0))
        log_scores = model.scorers.score(fold.test.rssi)
        log_prior = np.log(model.prior, dtype=np.float32)[log_scores.cells]
        best = np.argsort(-(model.combined(log_scores) + log_prior), axis=1)[:, :48]
        cells = np.take_along_axis(log_scores.cells, best, 1)
        zone = np.searchsorted(decoder.zone_names, fold.test.zone).clip(max=len(decoder.zone_names) - 1)
        return cls(
            fold.test,
            fold.by,
            decoder,
            cells,
            np.take_along_axis(log_scores.scores, best[None], 2),
            np.take_along_axis(log_prior, best, 1),
            field.cells.virtual[cells],
            model.misfit_db(fold.test.rssi, cells[:, 0]),
            np.where(decoder.zone_names[zone] == fold.test.zone, zone, 0),
        )

    def posterior(self, weights: Sequence[float], *, virtual: bool = True) -> Posterior:
        log_chances = np.tensordot(np.array(weights, np.float32), self.scores, 1) + self.log_prior
        return Posterior.of(self.cells, log_chances if virtual else log_chances - 1e3 * self.virtual)

    def errors_m(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """For the rows that have a position and are given one: the error, and the belief's spread."""
        guesses = self.decoder.decode(posterior)
        error = np.linalg.norm(guesses.xy - self.test.xy, axis=1)
        return error[np.isfinite(error)], guesses.radius_m[np.isfinite(error)]

    def zone_chances(self, posterior: Posterior) -> tuple[Floats, Ints]:
        """For the rows whose zone can be known: every zone's chance, and the right one's number."""
        return self.decoder.zone_chances(posterior)[self.zone > 0], self.zone[self.zone > 0]

    def brier_scores(self, posterior: Posterior) -> Floats:
        chances, truth = self.zone_chances(posterior)
        return np.asarray((chances**2).sum(axis=1) - 2 * chances[np.arange(len(truth)), truth] + 1)

    def energy_scores(self, posterior: Posterior) -> Floats:
        """In metres. Like the Brier score, it is least for a belief that is both sharp and honest."""
        points, weights = self.decoder.points(posterior)
        rows = self.test.has_position & (weights.sum(axis=1) > 0.5)
        points, weights = points[rows], weights[rows] / weights[rows].sum(axis=1, keepdims=True)
        to_truth = np.abs(points - self.decoder.as_points(self.test.xy[rows])[:, None])
        apart = (np.abs(points[:, :, None] - points[:, None]) @ weights[:, :, None])[..., 0]
        return np.asarray((weights * (to_truth - apart / 2)).sum(axis=1), float)
