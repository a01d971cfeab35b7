"""`roomprint evaluate` and `roomprint compare`: held-out figures for one map, or for two side by side."""

import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomprint.cli.progress import progress_bar
from roomprint.cli.survey_inputs import (
    Seed,
    Split,
    SurveyFile,
    ZonesFile,
    checked,
    read_layout,
    rounded,
)
from roomprint_shared.errors import BadInputError

if TYPE_CHECKING:
    from roomprint.science.data.survey import Survey
    from roomprint.science.evaluation.results import Comparison, EvaluateOptions, Evaluation, Score

app = typer.Typer()

FIGURES = (
    "rows",
    "judged_rows",
    "accuracy",
    "floor_accuracy",
    "mean_error_m",
    "median_error_m",
    "p90_error_m",
)
AnyEstimator = Annotated[
    str,
    typer.Option(
        help="'default', which goes live; 'freeloc', 'knn' or 'quick'; or the dotted name of a scikit-learn "
        "classifier, such as sklearn.ensemble.ExtraTreesClassifier."
    ),
]
MonitorsFile = Annotated[
    Path | None, typer.Option("--monitors", help="Monitors' zones or positions, which the map then uses too.")
]
TestFile = Annotated[Path | None, typer.Option(help="Test on this other survey, and hold nothing out.")]
Folds = Annotated[int | None, typer.Option(help="How many parts are held out in turn.", show_default="5")]
AsJson = Annotated[bool, typer.Option("--json", help="Print everything as JSON.")]


@app.command()
def evaluate(
    survey_path: SurveyFile,
    estimator: AnyEstimator = "default",
    split: Split = "auto",
    folds: Folds = None,
    seed: Seed = 0,
    zones: ZonesFile = None,
    monitors: MonitorsFile = None,
    test: TestFile = None,
    as_json: AsJson = False,
) -> None:
    """Hold out whole devices, points or visits, and print accuracy, error and the confusion matrix."""
    from roomprint.science import evaluation
    from roomprint.tables import csv_text, read_survey

    options = _options(estimator, split=split, folds=folds, seed=seed)
    survey = read_survey(survey_path)
    layout, other = read_layout(survey, zones, monitors), _read_like(test, survey) if test else None
    with progress_bar() as progress:
        result = evaluation.evaluate(survey, options, layout, progress, test=other)
    typer.echo(result.summary, err=True)
    header = (
        "scope",
        "name",
        "split",
        "estimator",
        *FIGURES,
        *(f"as {zone}" for zone in result.confusion.zones),
    )
    table = csv_text(header, _evaluation_rows(result), for_spreadsheet=True)
    sys.stdout.write(result.model_dump_json(indent=1) + "\n" if as_json else table)


@app.command()
def compare(
    before_path: Annotated[Path, typer.Argument(metavar="BEFORE", help="The survey of the older map.")],
    after_path: Annotated[Path, typer.Argument(metavar="AFTER", help="The survey of the newer map.")],
    out: Annotated[Path | None, typer.Option(help="A folder for comparison.html and its picture.")] = None,
    estimator: AnyEstimator = "default",
    after_estimator: Annotated[
        str | None, typer.Option(help="What is tested on AFTER, if it differs.")
    ] = None,
    split: Split = "auto",
    folds: Folds = None,
    seed: Seed = 0,
    zones: ZonesFile = None,
    after_zones: Annotated[
        Path | None, typer.Option(help="The polygons of AFTER, if they were redrawn.")
    ] = None,
    monitors: MonitorsFile = None,
    test: TestFile = None,
    as_json: AsJson = False,
) -> None:
    """Say whether AFTER is better than BEFORE, and print scope,name,measure,before,after,low,high,verdict."""
    from roomprint.report import write_comparison
    from roomprint.science import evaluation
    from roomprint.tables import csv_text, read_survey

    options, after_options = (
        _options(name, split=split, folds=folds, seed=seed)
        for name in (estimator, after_estimator or estimator)
    )
    before = read_survey(before_path)
    after, other = (
        _read_like(after_path, before, must_share=False),
        _read_like(test, before) if test else None,
    )
    layout, after_layout = (
        read_layout(before, zones, monitors),
        read_layout(after, after_zones or zones, monitors),
    )
    with progress_bar() as progress:
        result = evaluation.compare(
            before,
            after,
            options,
            layout,
            progress,
            after_options=after_options,
            after_layout=after_layout,
            test=other,
        )
    if out:
        write_comparison(result, out, (before_path.name, after_path.name))
    for line in (*result.differences, f"Before: {result.before.summary}", f"After: {result.after.summary}"):
        typer.echo(line, err=True)
    typer.echo(result.summary, err=True)
    header = ("scope", "name", "measure", "before", "after", "low", "high", "verdict")
    table = csv_text(header, _comparison_rows(result), for_spreadsheet=True)
    sys.stdout.write(result.model_dump_json(indent=1) + "\n" if as_json else table)


def _options(estimator: str, **others: object) -> "EvaluateOptions":
    """The options, with a dotted name resolved to a classifier. A class is made with its defaults."""
    from roomprint.science.evaluation import EvaluateOptions

    found: object = estimator
    if "." in estimator or ":" in estimator:
        try:
            found = pkgutil.resolve_name(estimator)
            found = found() if isinstance(found, type) else found
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise BadInputError(f"cannot make the classifier {estimator}: {error}") from error
    return checked(EvaluateOptions, estimator=found, **others)


def _read_like(path: Path, survey: "Survey", *, must_share: bool = True) -> "Survey":
    """Another survey, with its monitors spelled as in the first."""
    from roomprint.tables import match_monitors, read_survey

    other = read_survey(path)
    monitors = match_monitors(other.monitors, survey.monitors)
    if must_share and set(monitors).isdisjoint(survey.monitors):
        raise BadInputError(f"{path.name} shares no monitor with the survey")
    return replace(other, monitors=monitors)


def _evaluation_rows(result: "Evaluation") -> Iterator[list[object]]:
    """The whole survey, each floor, then each zone with its row of the confusion matrix."""
    matrix = dict(zip(result.confusion.zones, result.confusion.counts, strict=True))
    scores: list[tuple[str, str, Score]] = [("all", "", result)]
    scores += [("floor", score.floor, score) for score in result.floors]
    scores += [("zone", score.zone, score) for score in result.zones]
    for scope, name, score in scores:
        error = score.error
        metres = (error.mean_m, error.median_m, error.p90_m) if error else (None,) * 3
        counts = matrix[name] if scope == "zone" and score.judged_rows else [None] * len(matrix)
        how = (result.split if score.judged_rows else "unjudged", result.estimator)
        figures = map(rounded, (score.accuracy, score.floor_accuracy, *metres))
        yield [scope, name, *how, score.rows, score.judged_rows, *figures, *counts]


def _comparison_rows(result: "Comparison") -> Iterator[list[object]]:
    for change in result.changes:
        yield [
            "all",
            "",
            change.measure,
            *map(rounded, (change.before, change.after, change.low, change.high)),
            change.verdict,
        ]
    for zone in result.zones:
        accuracies = (side.accuracy if side else None for side in (zone.before, zone.after))
        yield ["zone", zone.zone, "accuracy", *map(rounded, accuracies), None, None, None]
