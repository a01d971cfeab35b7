"""Takes jobs from the queue and sees them through."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Final

from sqlalchemy import or_, select

from roomprint.operations.jobs import job_queue
from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.science.progress import Progress
from roomprint.storage.models import Job, JobFile, Site
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import (
    NotFoundError,
    OverloadedError,
    RoomprintError,
    TooLargeError,
    UnavailableError,
)

log = logging.getLogger(__name__)

# A running job is touched this often; one untouched for several times as long has lost its process.
TOUCH_S: Final = 1.0
ABANDONED_S: Final = 10.0
# Work that has taken the server down with it this often is not tried again.
MAX_ATTEMPTS: Final = 5
FINISHED_JOBS_KEPT: Final = 20
# Work that a request waits for holds one of the server's threads, so there is little of it, and not for long.
MAX_AWAITED: Final = 2
AWAITED_S: Final = 120

Planner = Callable[[OpenSite, Job], Work]
Runner = Callable[[Callable[[Progress], Outcome], Progress], Outcome]


class JobRunner:
    """Claims queued and abandoned jobs, runs them, and stores their outcomes."""

    def __init__(self, store: Store, planners: Mapping[str, Planner], runner: Runner) -> None:
        self._store, self._planners, self._runner = store, planners, runner
        self.stopping = threading.Event()
        self._awaited = threading.BoundedSemaphore(MAX_AWAITED)

    def run_now(self, work: Callable[[Progress], Outcome]) -> Outcome:
        """Run work as a job is run, but at once, and store nothing. It is refused if the server is busy."""
        deadline = time.monotonic() + AWAITED_S

        def check(step: str, _: float) -> None:
            if self.stopping.is_set():
                raise UnavailableError("the server is stopping")
            if time.monotonic() > deadline:
                raise TooLargeError(f"{step} took more than {AWAITED_S} s; ask for less at a time")

        if not self._awaited.acquire(blocking=False):
            raise OverloadedError("the server is busy with other such requests; try again in a few seconds")
        try:
            return self._runner(work, check)
        finally:
            self._awaited.release()

    def drain(self, *, for_maps: bool) -> None:
        """Run what is waiting. Maps have a lane of their own, so that no long diagnosis holds one up."""
        while not self.stopping.is_set() and (claim := self._claim(for_maps)):
            try:
                self._run(*claim)
            except NotFoundError:
                log.info("job %d was deleted, or taken over, while it ran", claim[1])

    def _claim(self, for_maps: bool) -> tuple[str, int, int] | None:
        abandoned = (Job.state == "running") & (Job.touched < self._store.clock() - ABANDONED_S)
        ready = (or_(Job.state == "queued", abandoned), Job.kind.in_(job_queue.MAP_KINDS) == for_maps)
        with self._store.database.reading() as db:
            name = db.scalar(select(Site.name).join(Job).where(*ready).order_by(Job.id).limit(1))
        if name is None:
            return None
        with self._store.record(name) as site:
            job = next(iter(site.all(Job, *ready)), None)
            if job is None:
                return None
            job.state, job.touched, job.attempts = "running", site.now, job.attempts + 1
            return name, job.id, job.attempts

    def _run(self, name: str, number: int, attempt: int) -> None:
        touched = self._store.clock()

        def mine(site: OpenSite) -> Job:
            job = site.numbered(Job, number)
            if job.attempts != attempt:
                raise NotFoundError("another process has taken the job over")
            return job

        def progress(step: str, done: float) -> None:
            nonlocal touched
            if self.stopping.is_set():
                raise UnavailableError("the server is stopping")
            if abs(self._store.clock() - touched) >= TOUCH_S:
                with self._store.record(name) as site:
                    job = mine(site)
                    job.step, job.progress, job.touched = step, done, (touched := site.now)

        try:
            if attempt > MAX_ATTEMPTS:
                raise RoomprintError(f"the server stopped during each of {MAX_ATTEMPTS} attempts at this job")
            with self._store.read(name) as site:
                job = mine(site)
                work = self._planners[job.kind](site, job)
            outcome = work.run(progress) if work.is_in_parts else self._runner(work.run, progress)
            with self._store.edit(name) as site:
                _finish(site, mine(site), work.keep(site, outcome))
        except UnavailableError:
            raise  # no fault of the job's: it will be found abandoned, and run again
        except Exception as error:
            expected = isinstance(error, RoomprintError)
            if not expected:
                log.exception("job %d failed", number)
            with self._store.record(name) as site:
                job = mine(site)
                job.state = "failed"
                job.error = (
                    str(error) if expected else "a fault in roomprint; the server's log has the details"
                )
                _delete_old(site, job)


def _finish(site: OpenSite, job: Job, outcome: Outcome) -> None:
    job.state, job.step, job.progress, job.result = "done", "", 1, outcome.result
    site.db.add_all(JobFile(job_id=job.id, name=name, content=data) for name, data in outcome.files.items())
    _delete_old(site, job)


def _delete_old(site: OpenSite, job: Job) -> None:
    """Keep the last jobs of this one's kind that ended as it did, so that failures push out no result."""
    for old in site.all(Job, Job.kind == job.kind, Job.state == job.state)[:-FINISHED_JOBS_KEPT]:
        site.db.delete(old)
