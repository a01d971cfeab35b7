"""Hold rows out, locate them with what is left, and count what went wrong."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Final

import numpy as np

from roomprint.science.data.fingerprints import Mask, Names
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import visits
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.evaluation.classifiers import locate_with_classifier
from roomprint.science.evaluation.quick import Voters, nearest
from roomprint.science.evaluation.replaying import replay_held_out, replay_test
from roomprint.science.evaluation.results import (
    Confusion,
    EvaluateOptions,
    Evaluation,
    FloorScore,
    PositionError,
    ZoneScore,
)
from roomprint.science.evaluation.sentences import summary_of
from roomprint.science.maps.gaps import gap_factor
from roomprint.science.maps.held_out import (
    Locate,
    Ranges,
    completing,
    cross_locate,
    labelled_rows,
    usable_rows,
)
from roomprint.science.maps.radio_map import Recipe, locate_with
from roomprint.science.model_selection import FOLDS, Folds, Misses, Predictions, make_folds, mean_of
from roomprint.science.progress import Progress, part_of, silent
from roomprint_shared.errors import BadInputError

QUICK_FOLDS: Final = 12  # they cost the quick model nothing, and leave more zones something to train on


@dataclass(frozen=True, eq=False)
class Tested:
    """An evaluation, with the truth, prediction and miss of each row behind it."""

    truth: Survey
    guesses: Predictions
    judged: Mask
    misses: Misses
    evaluation: Evaluation
    folds: Folds | None = None  # None if nothing was held out


@refuses_tables
def evaluate(
    survey: Survey,
    options: EvaluateOptions = EvaluateOptions(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
    *,
    test: Survey | None = None,
) -> Evaluation:
    """Score the survey on its own held-out devices, points or visits; or on `test`, a separate survey.

    Where the tested rows have times, they are also replayed through the tracker.
    """
    tested = run_test(survey, options, layout, part_of(progress, 0, 0.6), test)
    return with_tracking(tested, survey, options, layout, part_of(progress, 0.6, 1)).evaluation


def run_test(
    survey: Survey, options: EvaluateOptions, layout: Layout, progress: Progress, test: Survey | None = None
) -> Tested:
    """What `evaluate` does short of tracking, with the result of each row as well."""
    rows = labelled_rows(survey, layout)
    if test is not None:
        return _test_on(labelled_rows(test, layout), usable_rows(survey, layout), options, layout, progress)
    folds = folds_for(rows, options)
    if folds is None and options.split != "auto":
        raise BadInputError(f"the survey is all one {options.split}, so none can be held out")
    tested = cross_test(rows, folds, options, layout, part_of(progress, 0, 0.8), whole=survey)
    if folds is None or not folds.judged.any():
        return tested
    ranges = Ranges(tested.evaluation.accuracy_range, tested.evaluation.mean_error_range_m)
    factor, error_m = gap_factor(rows, folds), mean_of(tested.misses.metres)
    ranges = ranges.widened(
        factor, rows, folds, _fold_locator(survey, options, layout), part_of(progress, 0.8, 1)
    )
    return _amended(
        tested,
        expected_error_m=error_m and factor * error_m,
        accuracy_range=ranges.accuracy,
        mean_error_range_m=ranges.mean_error_m,
    )


def with_tracking(
    tested: Tested, survey: Survey, options: EvaluateOptions, layout: Layout, progress: Progress
) -> Tested:
    """`run_test`'s result for this survey, with what tracking gives where that can be found."""
    if not tested.judged.any() or (recipe := _recipe(options)) is None:
        return tested
    if tested.folds is None:
        tracking = replay_test(survey, tested.truth.take(tested.judged), recipe, layout, progress)
    else:
        tracking = replay_held_out(survey, tested.truth, tested.folds, recipe, layout, progress)
    return _amended(tested, tracking=tracking)


def folds_for(survey: Survey, options: EvaluateOptions) -> Folds | None:
    """The folds that these options ask for, or None if the survey is all one group."""
    count = options.folds or (QUICK_FOLDS if options.estimator == "quick" else FOLDS)
    return make_folds(survey, options.split, count, options.seed)


def cross_test(
    survey: Survey,
    folds: Folds | None,
    options: EvaluateOptions,
    layout: Layout,
    progress: Progress,
    *,
    whole: Survey | None = None,
) -> Tested:
    """Locate each fold's rows with a model of its training rows, and score them all.

    `survey` is the labelled rows of `whole`, whose virtual and unlabelled rows serve every fold's model.
    """
    name = options.estimator_name
    if folds is None or not folds.judged.any():
        guesses = Predictions(np.full(len(survey), ""), np.full(len(survey), ""), survey.xy * np.nan)
        return _tested(
            survey, guesses, np.zeros(len(survey), bool), survey, estimator=name, split=None, folds=0
        )
    locate = _fold_locator(survey if whole is None else whole, options, layout)
    guesses, truth = cross_locate(survey, folds, locate, progress), _answerable(survey, survey, options)
    tested = _tested(
        truth, guesses, folds.judged, survey, estimator=name, split=folds.unit, folds=len(folds.train)
    )
    return replace(tested, folds=folds)


def _test_on(
    truth: Survey, survey: Survey, options: EvaluateOptions, layout: Layout, progress: Progress
) -> Tested:
    """Score a model of all the survey's rows, virtual ones included, on other rows."""
    guesses, truth = _locator(options, layout)(survey, truth, progress), _answerable(truth, survey, options)
    judged = np.where(truth.has_zone, np.isin(truth.zone, survey.zone), np.isin(truth.floor, survey.floor))
    among = survey.take(~survey.virtual)
    return _tested(
        truth, guesses, judged, among, estimator=options.estimator_name, split="test survey", folds=1
    )


def _answerable(truth: Survey, survey: Survey, options: EvaluateOptions) -> Survey:
    """The truth without the zones or positions that a model of this survey cannot give."""
    if not survey.has_zone.any():
        truth = replace(truth, zone=np.full(len(truth), ""))
    zones_only = not isinstance(options.estimator, str) and survey.has_zone.any()
    if zones_only or not survey.has_position.any():
        truth = replace(truth, xy=np.full_like(truth.xy, np.nan))
    return truth


def _recipe(options: EvaluateOptions) -> Recipe | None:
    """The recipe of the map that these options test; None if the estimator cannot go live."""
    if not isinstance(options.estimator, str) or options.estimator == "quick":
        return None
    return Recipe(
        estimator=options.estimator, interpolation=options.interpolation, tune=False, seed=options.seed
    )


def _locator(options: EvaluateOptions, layout: Layout) -> Locate:
    if recipe := _recipe(options):
        return partial(locate_with, recipe, layout)
    if isinstance(options.estimator, str):
        return _locate_quickly
    return partial(locate_with_classifier, options.estimator, options.seed)


def _fold_locator(whole: Survey, options: EvaluateOptions, layout: Layout) -> Locate:
    if options.estimator == "quick":  # as in the what-if tests, which use measured rows alone
        return _locate_quickly
    return completing(_locator(options, layout), whole, layout)


def _locate_quickly(train: Survey, test: Survey, progress: Progress) -> Predictions:
    train = train.take(train.has_zone | train.has_position)
    return Voters(train).guess(nearest(test.levels_at(train.monitors), train.rssi))


def _amended(tested: Tested, **fields: Any) -> Tested:
    evaluation = tested.evaluation.model_copy(update=fields)
    evaluation.summary = summary_of(evaluation)
    return replace(tested, evaluation=evaluation)


def _tested(truth: Survey, guesses: Predictions, judged: Mask, among: Survey, **how: Any) -> Tested:
    misses = Misses.of(truth, guesses, judged, among=among)
    visit, ranges = visits(truth), Ranges.of(truth, misses)
    zones = [
        ZoneScore(
            zone=zone,
            floor=commonest(truth.floor[rows]),
            visits=len(np.unique(visit[rows])),
            devices=len(np.unique(truth.device[rows])),
            **_score(misses, judged, rows),
        )
        for zone, rows in _by_name(truth.zone)
    ]
    evaluation = Evaluation(
        **how,
        **_score(misses, judged, np.ones(len(truth), bool)),
        expected_error_m=mean_of(misses.metres),
        accuracy_range=ranges.accuracy,
        mean_error_range_m=ranges.mean_error_m,
        summary="",
        zones=zones,
        floors=[
            FloorScore(floor=name, **_score(misses, judged, rows)) for name, rows in _by_name(truth.floor)
        ],
        unjudged=[score.zone for score in zones if not score.judged_rows],
        confusion=_confusion(truth.zone[judged], guesses.zone[judged], np.r_[truth.zone, guesses.zone]),
    )
    evaluation.summary = summary_of(evaluation)
    return Tested(truth, guesses, judged, misses, evaluation)


def commonest(names: Names) -> str:
    """The most frequent name, or the first in sorted order among equals."""
    values, counts = np.unique(names, return_counts=True)
    return str(values[counts.argmax()])


def _by_name(names: Names) -> list[tuple[str, Mask]]:
    return [(name, names == name) for name in np.unique(names[names != ""]).tolist()]


def _score(misses: Misses, judged: Mask, rows: Mask) -> dict[str, Any]:
    metres = misses.metres[rows & ~np.isnan(misses.metres)]
    error = None
    if len(metres):
        median, p75, p90 = np.percentile(metres, [50, 75, 90]).tolist()
        error = PositionError(mean_m=float(metres.mean()), median_m=median, p75_m=p75, p90_m=p90)
    return {
        "rows": int(rows.sum()),
        "judged_rows": int((rows & judged).sum()),
        "accuracy": mean_of(1 - misses.zone[rows]),
        "floor_accuracy": mean_of(1 - misses.floor[rows]),
        "error": error,
    }


def _confusion(true: Names, guessed: Names, every: Names) -> Confusion:
    zones = np.unique(every[every != ""])
    both = (true != "") & (guessed != "")
    counts = np.zeros((len(zones), len(zones)), int)
    np.add.at(counts, (np.searchsorted(zones, true[both]), np.searchsorted(zones, guessed[both])), 1)
    return Confusion(zones=zones.tolist(), counts=counts.tolist())
