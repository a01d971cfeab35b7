"""Calibration of confidence and radius, by cross-validation on the survey itself.

Confidence gets temperature scaling, and the radius a split-conformal factor. Both are shrunk towards
their defaults where few groups were held out, since the rows of one visit err together.
"""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask, any_heard
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.field import learn_field
from roomprint.science.estimators.models import LogLinearModel, posterior_of
from roomprint.science.estimators.posterior import Calibration, Decoder, tempered
from roomprint.science.model_selection import FOLDS, Folds, calibration_folds, groups
from roomprint.science.parameters import (
    CALIBRATION_POOL_ROWS,
    CALIBRATION_PRIOR_GROUPS,
    COVERAGE,
    HELD_OUT_ROWS,
    LABEL_NOISE,
    TEMPERATURE_BOUNDS,
)
from roomprint.science.progress import Progress


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A sample of the survey's rows, each placed by an uncalibrated model that was fitted without it."""

    group: Ints  # (rows,): the device, point or visit
    error_m: Floats  # NaN where the row, or its estimate, has no position
    spread_m: Floats  # the posterior's root mean square distance from the estimate
    novelty: Floats
    zoned: Mask  # the row has a zone
    right: Mask
    zone_probabilities: Floats  # (rows, zones), in any order of zones

    @classmethod
    def of(
        cls, survey: Survey, folds: Folds, layout: Layout, seed: int, progress: Progress, *, interpolate: bool
    ) -> Self:
        """`survey` has measured rows only, and the folds can judge some of them."""
        rows = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(folds.judged))[:HELD_OUT_ROWS])
        test = survey.take(rows)
        zone, xy, spread = np.full_like(test.zone, ""), test.xy * np.nan, np.full(len(rows), np.nan)
        novelty, probabilities = np.zeros(len(rows)), np.zeros((len(rows), 1 + len(survey.distinct("zone"))))
        for fold in np.unique(folds.fold[rows]):
            progress("trying held-out parts of the survey", fold / len(folds.train))
            model = LogLinearModel(
                learn_field(survey.take(folds.train[fold]), layout, interpolate=interpolate)
            )
            own = (folds.fold[rows] == fold) & any_heard(test.rssi[:, model.surveyed])
            if own.any():
                decoder = Decoder(model.cells, layout, Calibration(1, 1))
                evidence = model.evidence(test.rssi[own])
                posterior, novelty[own] = posterior_of(model, evidence), evidence.novelty
                found = decoder.decode(posterior)
                zone[own], xy[own], spread[own] = (
                    decoder.zone_names[found.zones[:, 0]],
                    found.xy,
                    found.radius_m,
                )
                probabilities[own, : len(decoder.zone_names)] = decoder.zone_chances(posterior)
        error, group = np.linalg.norm(xy - test.xy, axis=1), groups(survey, folds.unit)[rows]
        return cls(group, error, spread, novelty, test.has_zone, zone == test.zone, probabilities)

    def calibration(self) -> Calibration:
        """The corrections under which the held-out rows' confidence and radius come true."""
        from scipy.optimize import minimize_scalar

        default, placed = Calibration(), np.isfinite(self.error_m)
        exponent, factor, novelty = astuple(default)
        if self.zoned.any():
            best = minimize_scalar(self._log_loss, bounds=TEMPERATURE_BOUNDS, options={"xatol": 0.01}).x
            exponent = self._shrunk(best, exponent, self.zoned)
        if placed.any():
            best = np.quantile(self.error_m[placed] / self.spread_m[placed], COVERAGE)
            factor = self._shrunk(max(best, 1), factor, placed)
            novelty = float(self.novelty[placed].mean())
        return Calibration(exponent, factor, novelty)

    def _log_loss(self, exponent: float) -> float:
        confidence = tempered(self.zone_probabilities[self.zoned], exponent).max(axis=1)
        return float(
            -np.log(np.where(self.right[self.zoned], confidence, 1 - confidence) + LABEL_NOISE).sum()
        )

    def _shrunk(self, found: float, default: float, rows: Mask) -> float:
        count = len(np.unique(self.group[rows]))
        return float(default * (found / default) ** (count / (count + CALIBRATION_PRIOR_GROUPS)))


def calibrate(
    survey: Survey, layout: Layout, seed: int, progress: Progress, *, interpolate: bool
) -> Calibration:
    """The calibration from the survey's held-out rows, or the default one if none can be judged."""
    survey = survey.take(~survey.virtual)
    folds = calibration_folds(survey, FOLDS, seed)
    if folds is None or not folds.judged.any():
        return Calibration()
    pooled = np.cumsum(np.bincount(folds.fold, folds.judged))
    folds = replace(
        folds, judged=folds.judged & (folds.fold <= np.searchsorted(pooled, CALIBRATION_POOL_ROWS))
    )
    return HeldOut.of(survey, folds, layout, seed, progress, interpolate=interpolate).calibration()
