import mimetypes

from fastapi import Response

from roomprint.api.access import Admin, Caller, PathId, PathName, Reader, api_router
from roomprint.api.files import download, gives
from roomprint.operations.jobs import job_queue
from roomprint.operations.jobs.job_queue import JobInfo, JobResult
from roomprint.operations.maps import analyses
from roomprint.operations.maps.analyses import (
    CompareRequest,
    DensifyRequest,
    DiagnoseRequest,
    EvaluateRequest,
)
from roomprint.operations.maps.previews import PreviewRequest
from roomprint.operations.schema import Output
from roomprint.storage.models import Job
from roomprint_shared.wire import Radio

router = api_router("judging maps")


class Jobs(Output):
    """A site's jobs, without their results."""

    jobs: list[JobInfo]


def _ask(
    caller: Caller, kind: job_queue.Kind, radio: Radio, request: analyses.OfVersion | PreviewRequest
) -> JobInfo:
    with caller.edit() as site:
        return JobInfo.model_validate(analyses.ask(site, kind, radio, request))


def _check_strangers(caller: Caller, job: Job) -> None:
    # A preview of a quiet building tells how long its one stranger spent in which zone.
    if job.options.get("strangers"):
        caller.grant.require_strangers()


@router.post("/maps/{radio}/diagnose", status_code=202)
def diagnose(caller: Admin, radio: Radio, request: DiagnoseRequest | None = None) -> JobInfo:
    """Diagnose a map. The job's result is `report.json`, and its files are the report and its pictures."""
    return _ask(caller, "diagnose", radio, request or DiagnoseRequest())


@router.post("/maps/{radio}/evaluate", status_code=202)
def evaluate(caller: Admin, radio: Radio, request: EvaluateRequest | None = None) -> JobInfo:
    """Accuracy per zone, confusion and position error, on held-out devices, visits or points."""
    return _ask(caller, "evaluate", radio, request or EvaluateRequest())


@router.post("/maps/{radio}/compare", status_code=202)
def compare(caller: Admin, radio: Radio, request: CompareRequest) -> JobInfo:
    """Score two versions of a map against each other, to see whether a change helped."""
    return _ask(caller, "compare", radio, request)


@router.post("/maps/{radio}/densify", status_code=202)
def densify(caller: Admin, radio: Radio, request: DensifyRequest | None = None) -> JobInfo:
    """Interpolate virtual points. The job's file `survey.csv` has the measured rows, then those."""
    return _ask(caller, "densify", radio, request or DensifyRequest())


@router.post("/maps/{radio}/preview", status_code=202)
def preview(caller: Admin, radio: Radio, request: PreviewRequest) -> JobInfo:
    """Replay the retained readings through a version, to see what activating it would change."""
    return _ask(caller, "preview", radio, request)


@router.get("/jobs")
def list_jobs(caller: Reader) -> Jobs:
    """List jobs, the oldest first. The last 20 of each kind are kept."""
    with caller.read() as site:
        return Jobs(jobs=[JobInfo.model_validate(row) for row in site.all(Job)])


@router.get("/jobs/{number}")
def get_job(caller: Reader, number: PathId) -> JobResult:
    """A job's progress and, once it is done, its result and the names of its files."""
    with caller.read() as site:
        _check_strangers(caller, site.numbered(Job, number))
        return job_queue.describe(site, number)


@router.get("/jobs/{number}/files/{name}", **gives("*/*"))
def get_job_file(caller: Reader, number: PathId, name: PathName) -> Response:
    """Download a file that a job produced."""
    with caller.read() as site:
        _check_strangers(caller, site.numbered(Job, number))
        content = job_queue.file(site, number, name)
    return download(content, mimetypes.guess_type(name)[0] or "application/octet-stream", name)


@router.delete("/jobs/{number}", status_code=204)
def delete_job(caller: Admin, number: PathId) -> None:
    """Stop it, if it is running, and remove it with its files."""
    with caller.edit() as site:
        site.db.delete(site.numbered(Job, number))
