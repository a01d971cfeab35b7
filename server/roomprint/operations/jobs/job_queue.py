"""Long work, queued in the database so that it outlives the process that was asked for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Final, Literal

from pydantic import Field
from sqlalchemy import select

from roomprint.operations.jobs import map_sources
from roomprint.operations.schema import Output
from roomprint.science.progress import Progress
from roomprint.storage.models import Job, JobFile, Json, Map
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import NotFoundError, OverloadedError
from roomprint_shared.wire import RADIOS, Radio

Kind = Literal["build", "restore", "diagnose", "evaluate", "compare", "densify", "preview", "gains"]
MAP_KINDS: Final = ("build", "restore")
UNFINISHED: Final = ("queued", "running")
MAX_WAITING: Final = 20


@dataclass(frozen=True)
class Outcome:
    """What a job produced: a JSON result, and files by name."""

    result: Json
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    """`run` is sent to another process. `keep` then stores what it gave, in the job's last transaction."""

    run: Callable[[Progress], Outcome]
    keep: Callable[[OpenSite, Outcome], Outcome] = lambda site, outcome: outcome
    is_in_parts: bool = False  # `run` stays in this process, and sends each part to another itself


class JobInfo(Output):
    """A job and how far it has got."""

    id: int
    kind: Kind
    radio: Radio
    options: dict[str, Any]
    state: Literal["queued", "running", "done", "failed"]
    step: str
    progress: float = Field(description="From 0 to 1.")
    created: float
    error: str | None


class JobResult(JobInfo):
    """A job with its result and the names of its files, once it is done."""

    result: dict[str, Any] | None
    files: list[str] = Field([])


def queue(site: OpenSite, kind: Kind, radio: Radio, options: Json | None = None) -> Job:
    """Ask for work, unless the same is already waiting."""
    waiting = site.all(Job, Job.state == "queued")
    for job in waiting:
        if (job.kind, job.radio, job.options) == (kind, radio, options or {}):
            return job
    if kind not in MAP_KINDS and len(waiting) >= MAX_WAITING:
        raise OverloadedError(f"{len(waiting)} jobs are waiting; let some finish, or delete them")
    site.reconfigured()
    return site.add(Job(kind=kind, radio=radio, options=options or {}, created=site.now, touched=site.now))


def rebuild_maps(site: OpenSite, radio: Radio | None = None) -> None:
    """Queue a new version of one radio's map, or of both, because their inputs have changed."""
    for each in (radio,) if radio else RADIOS:
        active = site.last(Map, Map.radio == each, Map.active)
        if map_sources.can_build(site, each):
            queue(site, "build", each)
            continue
        for job in site.all(Job, Job.kind == "build", Job.radio == each, Job.state == "queued"):
            site.db.delete(job)  # it would only fail
        if active and not active.pinned:
            active.active = False
            site.reconfigured()


def describe(site: OpenSite, number: int) -> JobResult:
    """One job, with its result."""
    job = JobResult.model_validate(site.numbered(Job, number))
    job.files = list(site.db.scalars(select(JobFile.name).filter_by(job_id=number).order_by(JobFile.name)))
    return job


def file(site: OpenSite, number: int, name: str) -> bytes:
    """The content of one of a job's files."""
    row = site.db.get(JobFile, (site.numbered(Job, number).id, name))
    if row is None:
        raise NotFoundError(f"job {number} has no file {name!r}")
    return row.content
