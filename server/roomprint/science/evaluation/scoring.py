"""Hold rows out, locate them with what is left, and count what went wrong."""

from dataclasses import dataclass, replace
from typing import Any, Final

import numpy as np

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.fingerprints import Floats, Mask, Names, any_heard
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import visits
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.evaluation.quick import Predictions, Voters, nearest
from roomprint.science.evaluation.results import (
    ESTIMATOR_NAMES,
    Confusion,
    EvaluateOptions,
    Evaluation,
    FloorScore,
    PositionError,
    ZoneScore,
)
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint.science.model_selection import FOLDS, Folds, make_folds
from roomprint.science.progress import Progress, part_of, silent
from roomprint.science.spatial.cells import with_floors
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import counted

QUICK_FOLDS: Final = 12  # they cost the quick model nothing, and leave more zones something to train on


@dataclass(frozen=True, eq=False)
class Misses:
    """Per row, how wrong its guess was; NaN where that cannot be judged."""

    zone: Floats  # 0 or 1
    floor: Floats
    metres: Floats

    @classmethod
    def of(
        cls, truth: Survey, guesses: Predictions, judged: Mask, *, among: Survey | None = None
    ) -> "Misses":
        """Compare predictions with the truth. `among` is the whole survey, if `truth` is a part of it."""
        whole = truth if among is None else among
        zones, floors = (_several(names) for names in (whole.zone, whole.floor))
        xy = guesses.xy
        if whole.has_position.any():  # no answer counts as a guess of the centre
            xy = np.where(np.isnan(xy), whole.xy[whole.has_position].mean(axis=0), xy)
        return cls(
            np.where(judged & truth.has_zone & zones, guesses.zone != truth.zone, np.nan),
            np.where(judged & (truth.floor != "") & floors, guesses.floor != truth.floor, np.nan),
            np.where(judged, np.linalg.norm(xy - truth.xy, axis=1), np.nan),
        )


@dataclass(frozen=True, eq=False)
class Tested:
    """An evaluation, with the truth, prediction and miss of each row behind it."""

    truth: Survey
    guesses: Predictions
    judged: Mask
    misses: Misses
    evaluation: Evaluation


def measured_rows(survey: Survey, layout: Layout) -> Survey:
    """The measured rows that a monitor heard, with zones from the layout and levels on one scale."""
    rows = survey.take(~survey.virtual & any_heard(survey.rssi))
    return with_floors(on_reference_band(layout.label(rows)), layout)


def labelled_rows(survey: Survey, layout: Layout) -> Survey:
    """The measured rows that have a zone or a position. Raises BadInputError if there is none."""
    rows = measured_rows(survey, layout)
    rows = rows.take(rows.has_zone | rows.has_position)
    if not len(rows):
        raise BadInputError("the survey has no measured fingerprint with a zone or a position to test on")
    return rows


@refuses_tables
def evaluate(
    survey: Survey,
    options: EvaluateOptions = EvaluateOptions(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
    *,
    test: Survey | None = None,
) -> Evaluation:
    """Score the survey on its own held-out devices, points or visits; or on `test`, a separate survey."""
    return run_test(survey, options, layout, progress, test).evaluation


def run_test(
    survey: Survey, options: EvaluateOptions, layout: Layout, progress: Progress, test: Survey | None = None
) -> Tested:
    """What `evaluate` does, with the result of each row as well."""
    survey = labelled_rows(survey, layout)
    if test is None:
        folds = folds_for(survey, options)
        if folds is None and options.split != "auto":
            raise BadInputError(f"the survey is all one {options.split}, so none can be held out")
        return cross_test(survey, folds, options, layout, progress)
    truth = labelled_rows(test, layout)
    guesses = _locate(survey, truth, options, layout, progress)
    judged = np.where(truth.has_zone, np.isin(truth.zone, survey.zone), np.isin(truth.floor, survey.floor))
    if not survey.has_zone.any():
        truth, judged = replace(truth, zone=np.full(len(truth), "")), np.isin(truth.floor, survey.floor)
    if not survey.has_position.any():
        truth = replace(truth, xy=np.full_like(truth.xy, np.nan))
    return _tested(truth, guesses, judged, survey, estimator=options.estimator, split="test survey", folds=1)


def folds_for(survey: Survey, options: EvaluateOptions) -> Folds | None:
    """The folds that these options ask for, or None if the survey is all one group."""
    count = options.folds or (QUICK_FOLDS if options.estimator == "quick" else FOLDS)
    return make_folds(survey, options.split, count, options.seed)


def cross_test(
    survey: Survey, folds: Folds | None, options: EvaluateOptions, layout: Layout, progress: Progress
) -> Tested:
    """Locate each fold's rows with a model of its training rows, and score them all."""
    guesses = Predictions(np.full_like(survey.zone, ""), np.full_like(survey.floor, ""), survey.xy * np.nan)
    if folds is None or not folds.judged.any():
        nothing = np.zeros(len(survey), bool)
        return _tested(survey, guesses, nothing, survey, estimator=options.estimator, split=None, folds=0)
    count = len(folds.train)
    step = f"locating held-out {folds.unit}s with {ESTIMATOR_NAMES[options.estimator]}"
    for index, train in enumerate(folds.train):
        progress(step, index / count)
        if (test := (folds.fold == index) & folds.judged).any():
            building = part_of(lambda _, done: progress(step, done), index / count, (index + 1) / count)
            found = _locate(survey.take(train), survey.take(test), options, layout, building)
            guesses.zone[test], guesses.floor[test], guesses.xy[test] = found.zone, found.floor, found.xy
    return _tested(
        survey, guesses, folds.judged, survey, estimator=options.estimator, split=folds.unit, folds=count
    )


def _locate(
    train: Survey, test: Survey, options: EvaluateOptions, layout: Layout, progress: Progress
) -> Predictions:
    if options.estimator == "quick":
        return Voters(train).guess(nearest(test.levels_at(train.monitors), train.rssi))
    # Calibration changes no zone or position, so it is left out.
    recipe = Recipe(
        estimator=options.estimator, interpolation=options.interpolation, tune=False, seed=options.seed
    )
    radio_map = build_map(train, recipe, layout, progress)
    estimates = radio_map.locate_levels(test.levels_at(radio_map.monitors))
    return Predictions(estimates.zone, estimates.floor, estimates.xy)


def _tested(truth: Survey, guesses: Predictions, judged: Mask, among: Survey, **how: Any) -> Tested:
    misses = Misses.of(truth, guesses, judged, among=among)
    visit = visits(truth)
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
        summary="",
        zones=zones,
        floors=[
            FloorScore(floor=name, **_score(misses, judged, rows)) for name, rows in _by_name(truth.floor)
        ],
        unjudged=[score.zone for score in zones if not score.judged_rows],
        confusion=_confusion(truth.zone[judged], guesses.zone[judged], np.r_[truth.zone, guesses.zone]),
    )
    evaluation.summary = _summary(evaluation)
    return Tested(truth, guesses, judged, misses, evaluation)


def commonest(names: Names) -> str:
    """The most frequent name, or the first in sorted order among equals."""
    values, counts = np.unique(names, return_counts=True)
    return str(values[counts.argmax()])


def _several(names: Names) -> bool:
    known = names[names != ""]
    return bool(len(known) and (known != known[0]).any())


def _by_name(names: Names) -> list[tuple[str, Mask]]:
    return [(name, names == name) for name in np.unique(names[names != ""]).tolist()]


def mean_of(values: Floats) -> float | None:
    """The mean of what could be judged."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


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


def _summary(result: Evaluation) -> str:
    if not result.judged_rows:
        return (
            "Nothing can be judged: once a device, point or visit is held out, nothing of its place is left "
            "to train on. Survey each zone again, at another time or with another device."
        )
    figures = []
    if result.accuracy is not None:
        figures.append(f"{result.accuracy:.1%} in the right zone")
    if result.floor_accuracy is not None:
        figures.append(f"{result.floor_accuracy:.1%} on the right floor")
    if result.error:
        figures.append(
            f"mean error {result.error.mean_m:.2f} m, nine in ten within {result.error.p90_m:.1f} m"
        )
    how = "On the test survey" if result.split == "test survey" else f"Holding out whole {result.split}s"
    text = (
        f"{how}, with {ESTIMATOR_NAMES[result.estimator]}: {'; '.join(figures) or 'one zone, so no errors'} "
        f"({result.judged_rows:,} of {counted(result.rows, 'row')} judged)."
    )
    if result.unjudged:
        text += (
            f" Unjudged, with nothing left to train on: {len(result.unjudged)} of {len(result.zones)} zones."
        )
    return text
