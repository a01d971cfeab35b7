"""Learns from a survey's held-out parts what differs from one site to the next."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.grouping import POINT_M
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.field import SignalField, learn_field
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.estimators.posterior import Calibration, Posterior, tempered
from roomprint.science.estimators.scorers import DEFAULT_WEIGHTS, SCORERS
from roomprint.science.estimators.validation import FEWEST_ROWS, Fold, ScoredFold, folds_of
from roomprint.science.progress import Progress, part_of
from roomprint.science.spatial.cells import cell_numbers

CELLS_PER_ERROR: Final = 3  # cells much finer than the error only split their rows and cost time
# Held-out rows are few, and more like the survey than use will be. So a weight is doubled or halved only
# for a score that is better by this share.
COST_OF_DOUBLING: Final = 0.02
_LEAST_MISFIT_DB: Final = 3.0
_ZONE_SLACK: Final = 0.05  # keeps a nearly perfect Brier score from counting for everything


@dataclass(frozen=True, eq=False)
class Tuned:
    model: LogLinearModel
    calibration: Calibration
    summary: dict[str, Any]


def untuned(survey: Survey, layout: Layout, *, interpolate: bool) -> Tuned:
    model = LogLinearModel(learn_field(survey, layout, POINT_M, interpolate=interpolate))
    return Tuned(model, Calibration(), _summary(model, POINT_M, []))


def tuned(survey: Survey, layout: Layout, seed: int, progress: Progress, *, interpolate: bool) -> Tuned:
    folds = folds_of(survey, seed)
    if not folds:
        return untuned(survey, layout, interpolate=interpolate)

    def attempt(cell_m: float, progress: Progress) -> tuple[SignalField, list[ScoredFold]]:
        progress("learning the monitors' levels", 0)
        field = learn_field(survey, layout, cell_m, interpolate=interpolate)
        return field, _scored_folds(folds, field, layout, cell_m, progress, interpolate=interpolate)

    cell_m, (field, scored_folds) = POINT_M, attempt(POINT_M, part_of(progress, 0, 0.5))
    if len(errors := _errors_m(scored_folds)):
        coarse_m = round(max(float(np.median(errors)) / CELLS_PER_ERROR, POINT_M), 1)
        if cell_numbers(survey, coarse_m).max() < 0.7 * cell_numbers(survey, cell_m).max():
            coarse, coarse_scored_folds = attempt(coarse_m, part_of(progress, 0.5, 0.9))
            if _errors_m(coarse_scored_folds).mean() <= 1.01 * errors.mean():
                cell_m, field, scored_folds = coarse_m, coarse, coarse_scored_folds

    progress("weighing the evidence", 0.9)
    unsurveyed = [scored for scored in scored_folds if scored.by == "point"]
    with_them, without = _errors_m(unsurveyed), _errors_m(unsurveyed, virtual=False)
    # A table's own virtual rows cannot be tried, having been made from the held-out rows too.
    virtual = bool(survey.virtual.any() or not len(with_them) or with_them.mean() < without.mean())
    if interpolate and not virtual:
        field = field.without_virtual_cells()
    weights = _best_weights(scored_folds, virtual=virtual)
    misfit = np.percentile(np.concatenate([scored.misfit_db for scored in scored_folds]), 99)
    model = LogLinearModel(field, weights, max(float(misfit), _LEAST_MISFIT_DB))
    outcomes = [(scored, scored.posterior(weights, virtual=virtual)) for scored in scored_folds]
    return Tuned(model, _calibration(outcomes), _summary(model, cell_m, outcomes))


def _scored_folds(
    folds: list[Fold],
    field: SignalField,
    layout: Layout,
    cell_m: float,
    progress: Progress,
    *,
    interpolate: bool,
) -> list[ScoredFold]:
    scored_folds = []
    for done, fold in enumerate(folds, start=1):
        progress("trying held-out parts of the survey", done / (len(folds) + 1))
        part = learn_field(fold.train, layout, cell_m, interpolate=interpolate, kernel=field.kernel)
        scored_folds.append(ScoredFold.of(fold, part, layout))
    return scored_folds


def _pooled(parts: Iterable[Floats]) -> Floats:
    return np.concatenate([np.empty(0), *parts])


def _errors_m(scored_folds: list[ScoredFold], *, virtual: bool = True) -> Floats:
    return _pooled(
        scored.errors_m(scored.posterior(DEFAULT_WEIGHTS, virtual=virtual))[0] for scored in scored_folds
    )


def _best_weights(scored_folds: list[ScoredFold], *, virtual: bool) -> tuple[float, ...]:
    def scores(doublings: Floats) -> Floats:
        weights = (DEFAULT_WEIGHTS * 2**doublings).tolist()
        outcomes = [(scored, scored.posterior(weights, virtual=virtual)) for scored in scored_folds]
        zones = _pooled(scored.brier_scores(posterior) + _ZONE_SLACK for scored, posterior in outcomes)
        metres = _pooled(scored.energy_scores(posterior) + 0.1 for scored, posterior in outcomes)
        return np.array([rows.mean() if len(rows) >= FEWEST_ROWS else np.nan for rows in (zones, metres)])

    usual = scores(np.zeros(len(SCORERS)))
    if np.isnan(usual).all():
        return DEFAULT_WEIGHTS
    best = _descend(lambda at: float(np.nanmean(scores(at) / usual) + COST_OF_DOUBLING * at @ at))
    return tuple((DEFAULT_WEIGHTS * 2**best).round(3).tolist())


def _descend(loss: Callable[[Floats], float]) -> Floats:
    """Steps along one axis at a time from the origin, for as long as that lowers the loss."""
    best = np.zeros(len(SCORERS))
    lowest = loss(best)
    for size in (0.6, 0.3):
        for step in size * np.vstack([np.eye(len(best)), -np.eye(len(best))]):
            while (value := loss(best + step)) < lowest:
                best, lowest = best + step, value
    return best


def _calibration(outcomes: list[tuple[ScoredFold, Posterior]]) -> Calibration:
    usual = Calibration()
    zones = [scored.zone_chances(posterior) for scored, posterior in outcomes if scored.by != "stretch"]

    def surprise(inverse_temperature: float) -> float:
        right = (
            tempered(chances, inverse_temperature)[np.arange(len(truth)), truth] for chances, truth in zones
        )
        # A visit's rows err together, so it takes many rows to overturn the usual value.
        return float(
            -np.log(_pooled(right) + 1e-3).sum()
            + 100 * np.log(inverse_temperature / usual.inverse_temperature) ** 2
        )

    ratios = _pooled(np.divide(*scored.errors_m(posterior)) for scored, posterior in outcomes)
    return Calibration(
        min((0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0), key=surprise),
        max(1.0, float(np.percentile(ratios, 90))) if len(ratios) >= FEWEST_ROWS else usual.radius_per_spread,
    )


def _summary(
    model: LogLinearModel, cell_m: float, outcomes: list[tuple[ScoredFold, Posterior]]
) -> dict[str, Any]:
    errors = _pooled(scored.errors_m(posterior)[0] for scored, posterior in outcomes)
    zones = (scored.zone_chances(posterior) for scored, posterior in outcomes)
    right = _pooled(chances.argmax(axis=1) == truth for chances, truth in zones)
    placed, kernel = model.cells.placed.any(), model.field.kernel
    return {
        "cells": len(model.cells),
        "virtual_cells": int(model.cells.virtual.sum()),
        "cell_m": cell_m if placed else None,
        "smoothing_m": round(kernel.length_m, 1) if placed else None,
        "sensitivity_dbm": round(model.field.detection.sensitivity_dbm, 1),
        "weights": dict(zip(SCORERS, model.weights, strict=True)),
        "held_out": {
            "by": sorted({scored.by for scored, _ in outcomes}),
            "rows": sum(len(scored.test) for scored, _ in outcomes),
            "zone_accuracy": round(float(right.mean()), 3) if len(right) else None,
            "mean_error_m": round(float(errors.mean()), 2) if len(errors) else None,
        },
    }
