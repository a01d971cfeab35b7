"""A whole diagnosis: the verdict, its causes, the advice and the views."""

from dataclasses import dataclass

import numpy as np

from roomprint.science.data.fingerprints import Floats, Names
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics import advice
from roomprint.science.diagnostics.monitors import monitor_values
from roomprint.science.diagnostics.options import DiagnoseOptions
from roomprint.science.diagnostics.outliers import CLEARLY_WRONG, find_outliers
from roomprint.science.diagnostics.proposals import propose_zones
from roomprint.science.diagnostics.results import (
    Diagnosis,
    Outlier,
    Overlap,
    ProposedZone,
    Size,
    ViewSummary,
)
from roomprint.science.diagnostics.verdict import verdict_of
from roomprint.science.diagnostics.views import Viewer, Views, every_row
from roomprint.science.diagnostics.what_if import WhatIf
from roomprint.science.diagnostics.zones import find_overlaps, find_short_zones
from roomprint.science.evaluation.results import EvaluateOptions, Evaluation
from roomprint.science.evaluation.scoring import Tested, folds_for, measured_rows, run_test, with_tracking
from roomprint.science.progress import Progress, part_of, silent
from roomprint_shared.errors import BadInputError


@dataclass(frozen=True, eq=False)
class Diagnosed:
    """A diagnosis, with the arrays that its pictures are drawn from."""

    diagnosis: Diagnosis
    views: Views
    survey: Survey  # the measured rows, which `views` and `embedding` refer to
    embedding: Floats  # the first view, for every row
    loss: Floats  # per row when held out: 1 for a wrong zone or, without zones, metres; NaN if unjudged


@refuses_tables
def diagnose(
    survey: Survey,
    options: DiagnoseOptions = DiagnoseOptions(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
) -> Diagnosed:
    """Test the survey on held-out rows, find the causes of its errors, and advise what to change.

    Virtual rows are never tested. Raises BadInputError if no measured row was heard by any monitor.
    """
    measured = measured_rows(survey, layout)
    if not len(measured):
        raise BadInputError("the survey has no measured fingerprint in which a monitor heard anything")
    viewer = Viewer(measured, options)
    is_labelled = measured.has_zone | measured.has_position
    labelled = measured.take(is_labelled)
    tested, what_if = _test(survey, labelled, options, layout, part_of(progress, 0, 0.12))
    evaluation = tested.evaluation if tested else None
    overlaps, outliers = _overlaps_and_outliers(measured, tested, part_of(progress, 0.12, 0.35))
    monitors = monitor_values(measured, what_if, part_of(progress, 0.35, 0.45))
    short_zones = find_short_zones(evaluation, layout)

    ranked = advice.first_walks(short_zones, evaluation)
    ranked += advice.merges(overlaps, evaluation) + advice.drops(outliers, measured, what_if)
    if what_if:
        ranked += advice.further_walks(what_if, options.seed)
        ranked += advice.new_monitor(what_if, monitors, layout, options.seed, part_of(progress, 0.45, 0.5))

    views = viewer.views(part_of(progress, 0.5, 0.97))
    embedding = every_row(measured, views.projections[0])
    proposed: list[ProposedZone] = []
    if options.propose_zones or not measured.has_zone.any():
        progress("proposing zones", 0.97)
        rows = is_labelled if len(labelled) else slice(None)
        proposed, accuracy = propose_zones(
            measured.take(rows), embedding[rows], what_if, options.propose_zones, options.seed
        )
        ranked += advice.zoning(proposed, accuracy, evaluation)

    diagnosis = Diagnosis(
        verdict=verdict_of(evaluation),
        advice=[each.advice for each in sorted(ranked, key=lambda each: -each.worth)],
        survey=Size(
            rows=len(measured),
            virtual_rows=int(survey.virtual.sum()),
            monitors=len(measured.monitors),
            zones=_count(measured.zone),
            floors=_count(measured.floor),
            devices=_count(measured.device),
        ),
        evaluation=evaluation,
        overlaps=overlaps,
        outliers=outliers,
        short_zones=short_zones,
        monitors=monitors,
        proposed_zones=proposed,
        views=[
            ViewSummary(**view.model_dump(include=set(ViewSummary.model_fields)))
            for view in views.projections
        ],
        notes=_notes(survey, labelled, evaluation, what_if) + viewer.notes,
    )
    loss = np.full(len(measured), np.nan)
    if tested:
        loss[is_labelled] = tested.misses.metres if tested.evaluation.accuracy is None else tested.misses.zone
    return Diagnosed(diagnosis, views, measured, embedding, loss)


def _test(
    survey: Survey, labelled: Survey, options: DiagnoseOptions, layout: Layout, progress: Progress
) -> tuple[Tested | None, WhatIf | None]:
    if not len(labelled):
        return None, None
    asked = EvaluateOptions(**options.model_dump(include={"estimator", "interpolation", "split", "seed"}))
    tested = run_test(survey, asked, layout, part_of(progress, 0, 0.6))
    tested = with_tracking(tested, survey, asked, layout, part_of(progress, 0.6, 1))
    folds = folds_for(labelled, asked.model_copy(update={"estimator": "quick"}))
    return tested, WhatIf.of(labelled, folds, options.seed) if folds else None


def _overlaps_and_outliers(
    measured: Survey, tested: Tested | None, progress: Progress
) -> tuple[list[Overlap], list[Outlier]]:
    """Find both together, because wrong labels look like overlap and overlap like wrong labels."""
    outliers = find_outliers(measured, progress)
    if tested is None:
        return [], outliers
    wrong = [outlier.row for outlier in outliers if outlier.score >= CLEARLY_WRONG]
    overlaps = find_overlaps(tested, ~np.isin(tested.truth.row, wrong))
    mixed = {frozenset(overlap.zones) for overlap in overlaps}
    return overlaps, [
        outlier
        for outlier in outliers
        if outlier.score >= CLEARLY_WRONG or frozenset((outlier.zone, outlier.looks_like_zone)) not in mixed
    ]


def _count(names: Names) -> int:
    return len(np.unique(names[names != ""]))


def _notes(
    survey: Survey, labelled: Survey, evaluation: Evaluation | None, what_if: WhatIf | None
) -> list[str]:
    notes = []
    if evaluation and evaluation.estimator == "quick" and evaluation.judged_rows:
        notes.append(
            "These figures come from the quick model, a nearest-neighbour stand-in. "
            "`roomprint evaluate` tests the estimator that goes live."
        )
    elif what_if:
        notes.append(
            "Outliers, monitors' values and all gains but those of merges come from the quick model."
        )
    if what_if and len(what_if.tests) < (evaluation.judged_rows if evaluation else 0):
        notes.append(
            f"Monitors' values and advice are thinned to {len(what_if.tests):,} test rows against "
            f"{len(what_if.references):,} of {len(labelled):,} rows. The verdict and outliers use every row."
        )
    if survey.virtual.any():
        notes.append(
            f"{int(survey.virtual.sum()):,} virtual rows are never test data, and are in no picture."
        )
    if not labelled.has_position.any():
        notes.append("The survey has no positions, so there are no arrow or colour maps.")
    return notes
