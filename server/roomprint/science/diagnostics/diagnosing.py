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
from roomprint.science.diagnostics.outliers import CLEARLY_WRONG, find_outliers, trusted_rows
from roomprint.science.diagnostics.proposals import propose_zones
from roomprint.science.diagnostics.reruns import Reruns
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
from roomprint.science.evaluation.scoring import Tested, folds_for, run_test, with_tracking
from roomprint.science.evaluation.sentences import in_use_sentence
from roomprint.science.maps.held_out import measured_rows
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
    asked = EvaluateOptions(**options.model_dump(include={"estimator", "interpolation", "split", "seed"}))
    tested, what_if = _test(survey, labelled, asked, layout, part_of(progress, 0, 0.12))
    evaluation = tested.evaluation if tested else None
    outliers = find_outliers(measured, part_of(progress, 0.12, 0.35))
    monitors = monitor_values(measured, what_if, part_of(progress, 0.35, 0.45))
    short_zones = find_short_zones(evaluation, layout)

    ranked, overlaps, reruns = advice.first_walks(short_zones, evaluation), [], None
    if tested:
        # Wrong labels look like overlap, and overlap like wrong labels.
        trusted = trusted_rows(labelled, outliers)
        overlaps = find_overlaps(tested, trusted, layout)
        outliers = _beyond_overlaps(outliers, overlaps)
        ranked += advice.merges(overlaps, tested, trusted)
        if reruns := Reruns.of(tested, trusted, asked, layout):
            progress("testing with less of the survey", 0.45)
            ranked += advice.further_walks(reruns, tested.evaluation)
            ranked += advice.new_monitor(reruns, tested.evaluation)
    ranked += advice.label_checks(outliers)

    views = viewer.views(part_of(progress, 0.5, 0.97))
    embedding = every_row(measured, views.projections[0])
    proposed: list[ProposedZone] = []
    if options.propose_zones or not measured.has_zone.any():
        progress("proposing zones", 0.97)
        rows = is_labelled if len(labelled) else slice(None)
        proposed, accuracy = propose_zones(
            measured.take(rows), embedding[rows], what_if, reruns, options.propose_zones, options.seed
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
    survey: Survey, labelled: Survey, asked: EvaluateOptions, layout: Layout, progress: Progress
) -> tuple[Tested | None, WhatIf | None]:
    if not len(labelled):
        return None, None
    tested = run_test(survey, asked, layout, part_of(progress, 0, 0.6))
    tested = with_tracking(tested, survey, asked, layout, part_of(progress, 0.6, 1))
    folds = folds_for(labelled, asked.model_copy(update={"estimator": "quick"}))
    return tested, WhatIf.of(labelled, folds, asked.seed) if folds else None


def _beyond_overlaps(outliers: list[Outlier], overlaps: list[Overlap]) -> list[Outlier]:
    """The outliers that an overlap of their zone with another does not explain."""
    mixed = {frozenset(overlap.zones) for overlap in overlaps}
    return [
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
        notes.append("Outliers and monitors' values come from the quick model, a nearest-neighbour stand-in.")
    if evaluation and (in_use := in_use_sentence(evaluation)):
        notes.append(f"The tables and pictures show errors as they were measured. {in_use}")
    if what_if and len(what_if.tests) < (evaluation.judged_rows if evaluation else 0):
        notes.append(
            f"Monitors' values and predicted gains use {len(what_if.references):,} of {len(labelled):,} "
            f"rows; the values test {len(what_if.tests):,} of those. The verdict and outliers use every row."
        )
    if survey.virtual.any():
        notes.append(
            f"{int(survey.virtual.sum()):,} virtual rows are never test data, and are in no picture."
        )
    if not labelled.has_position.any():
        notes.append("The survey has no positions, so there are no arrow or colour maps.")
    return notes
