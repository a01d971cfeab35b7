"""Judging a map, as background jobs: diagnose, evaluate, compare and densify."""

import tempfile
from functools import partial
from pathlib import Path

from pydantic import Field

from roomprint.operations.jobs import job_queue
from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.operations.maps import previews, versions
from roomprint.operations.maps.inputs import MapInputs
from roomprint.operations.schema import Id, Input
from roomprint.operations.site.floors import Scale
from roomprint.science.diagnostics.options import DiagnoseOptions
from roomprint.science.evaluation import EvaluateOptions, compare, evaluate
from roomprint.science.evaluation.virtual import live_effect
from roomprint.science.interpolation import DensifyOptions, Method, densify
from roomprint.science.progress import Progress, part_of
from roomprint.storage import map_parts
from roomprint.storage.models import Floor, Job, Json
from roomprint.storage.store import OpenSite
from roomprint.tables import survey_csv
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import Radio


class OfVersion(Input):
    """Which surveys a job works on."""

    version: Id | None = Field(None, description="A map version. Unset: the surveys as they stand today.")


class DiagnoseRequest(OfVersion):
    """Asks for a report on a map's zones, monitors and outliers."""

    options: DiagnoseOptions = DiagnoseOptions()


class EvaluateRequest(OfVersion):
    """Asks for a map's accuracy on held-out rows."""

    options: EvaluateOptions | None = Field(None, description="Unset: as the map's own recipe has it.")


class CompareRequest(EvaluateRequest):
    """Asks how accuracy differs between two versions."""

    before: Id = Field(description="The version to compare with.")


class DensifyRequest(OfVersion):
    """Asks for a survey with interpolated points added."""

    method: Method = "auto"
    options: DensifyOptions = DensifyOptions()


def ask(
    site: OpenSite, kind: job_queue.Kind, radio: Radio, request: OfVersion | previews.PreviewRequest
) -> Job:
    """Refuses now what the job would only fail on later."""
    if request.version is None:
        versions.require_survey(site, radio)
    for number in (request.version, getattr(request, "before", None)):
        if number is None:
            continue
        if not map_parts.summary_of(versions.version(site, radio, number))["fingerprints"]:
            raise ConflictError(
                f"version {number} was modelled with no {radio} survey, so it has no rows to use"
            )
    return job_queue.queue(site, kind, radio, request.model_dump(mode="json"))


def _inputs(site: OpenSite, radio: Radio, version: int | None) -> MapInputs:
    return (
        MapInputs.today(site, radio)
        if version is None
        else MapInputs.of(versions.version(site, radio, version))
    )


def plan_diagnose(site: OpenSite, job: Job) -> Work:
    """Read the inputs and scaled floor plans for a diagnosis."""
    request = DiagnoseRequest.model_validate(job.options)
    plans = {row.name: (row.plan, Scale(**row.scale)) for row in site.all(Floor) if row.scale and row.plan}
    inputs = _inputs(site, job.radio, request.version)
    # The verdict is of the map as it is built, unless the request asks for another estimator.
    as_built = _as_built(inputs).model_dump(exclude_defaults=True)
    options = DiagnoseOptions.model_validate(as_built | request.options.model_dump(exclude_defaults=True))
    return Work(partial(_diagnose, inputs, options, plans))


def plan_evaluate(site: OpenSite, job: Job) -> Work:
    """Read the inputs for an evaluation."""
    request = EvaluateRequest.model_validate(job.options)
    return Work(partial(_evaluate, _inputs(site, job.radio, request.version), request.options))


def plan_compare(site: OpenSite, job: Job) -> Work:
    """Read the inputs of both versions for a comparison."""
    request = CompareRequest.model_validate(job.options)
    before, after = (_inputs(site, job.radio, version) for version in (request.before, request.version))
    return Work(partial(_compare, before, after, request.options))


def plan_densify(site: OpenSite, job: Job) -> Work:
    """Read the inputs for interpolating a denser survey."""
    request = DensifyRequest.model_validate(job.options)
    return Work(partial(_densify, _inputs(site, job.radio, request.version), request))


def _diagnose(
    of: MapInputs, options: DiagnoseOptions, plans: dict[str, tuple[bytes, Scale]], progress: Progress
) -> Outcome:
    # Here, in the job's own process: serving must load neither matplotlib nor openTSNE.
    from roomprint.report import Plan, write_report

    drawn = {
        floor: Plan(picture, scale.metres_per_pixel, (scale.origin_x, scale.origin_y), scale.y_up)
        for floor, (picture, scale) in plans.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        report = write_report(
            of.survey, Path(folder), options=options, layout=of.layout, plans=drawn, progress=progress
        )
        return Outcome(_with_origins(report, of), _files(folder))


def _evaluate(of: MapInputs, options: EvaluateOptions | None, progress: Progress) -> Outcome:
    found = evaluate(of.survey, options or _as_built(of), of.layout, progress)
    return Outcome(_with_origins(found.model_dump(mode="json"), of))


def _compare(
    before: MapInputs, after: MapInputs, options: EvaluateOptions | None, progress: Progress
) -> Outcome:
    found = compare(
        before.survey,
        after.survey,
        options or _as_built(before),
        before.layout,
        progress,
        after_options=options or _as_built(after),
        after_layout=after.layout,
    )
    from roomprint.report import write_comparison

    with tempfile.TemporaryDirectory() as folder:
        write_comparison(found, Path(folder), ("before", "after"))
        return Outcome(found.model_dump(mode="json"), _files(folder))


def _files(folder: str) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def _densify(of: MapInputs, request: DensifyRequest, progress: Progress) -> Outcome:
    dense = densify(of.survey, request.method, of.layout, part_of(progress, 0, 0.7), request.options)
    live = live_effect(dense, of.layout, request.options, part_of(progress, 0.7, 1))
    return Outcome(
        dense.summary.model_dump(mode="json") | {"live_effect": live},
        {"survey.csv": survey_csv(dense.survey).encode()},
    )


def _as_built(of: MapInputs) -> EvaluateOptions:
    return EvaluateOptions.model_validate(
        of.recipe.model_dump(include={"estimator", "interpolation", "seed"})
    )


def _with_origins(result: Json, of: MapInputs) -> Json:
    """So that a row of the result can be traced to its survey, and excluded there."""
    return {**result, "surveys": of.surveys}
