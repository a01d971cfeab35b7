from typing import Literal

from roomprint.api.access import Admin, Caller, PathId, PathName, PlanReader, Surveyor, api_router
from roomprint.operations.jobs.job_queue import JobInfo
from roomprint.operations.maps import gains
from roomprint.operations.schema import Output
from roomprint.operations.surveying import coverage, self_surveys, walks
from roomprint.operations.surveying.self_surveys import SelfSurveyInfo, SelfSurveyStart
from roomprint.science.data.walks import LONGEST_STAY_S
from roomprint.storage import models
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ForbiddenError
from roomprint_shared.walks import CoveredPoint, Mark, Scans, Walk, WalkStart, ZoneCoverage
from roomprint_shared.wire import Radio

router = api_router("surveying")


class Walks(Output):
    """Walks, the oldest first."""

    walks: list[Walk]


class SurveyedPoints(Output):
    """Surveyed positions, to the nearest half metre."""

    points: list[CoveredPoint]


class SurveyedZones(Output):
    """Every zone's coverage, by name."""

    zones: list[ZoneCoverage]


class SelfSurveys(Output):
    """Self-surveys, running and done."""

    self_surveys: list[SelfSurveyInfo]


def _is_own(caller: Caller, walk: models.StoredWalk) -> bool:
    return caller.grant.role == "admin" or walk.owner == caller.grant.owner


def _own(caller: Caller, site: OpenSite, number: int) -> models.StoredWalk:
    """A walk that the caller started; an admin may use any. Its carried device goes in the audit entry."""
    walk = site.numbered(models.StoredWalk, number)
    if not _is_own(caller, walk):
        raise ForbiddenError(f"walk {number} is somebody else's; only they or an admin can use it")
    caller.audit.device_id = walk.device_id
    return walk


def _described(caller: Caller, number: int) -> Walk:
    config = caller.config()
    with caller.read() as site:
        return walks.describe(site, _own(caller, site, number), config)


@router.get("/coverage")
def get_coverage(caller: PlanReader, radio: Radio) -> SurveyedPoints:
    """Where the stored surveys that are in use have been."""
    with caller.read() as site:
        return SurveyedPoints(points=coverage.by_point(site, radio))


@router.get("/coverage/zones")
def get_zone_coverage(caller: PlanReader, radio: Radio) -> SurveyedZones:
    """How much of each zone the stored surveys that are in use have covered."""
    with caller.read() as site:
        return SurveyedZones(zones=coverage.by_zone(site, radio))


@router.post("/walks", status_code=201)
def start_walk(caller: Surveyor, request: WalkStart) -> Walk:
    """Begin recording a survey. Monitors beacon, unless a device is carried."""
    with caller.edit() as site:
        walk = walks.start(site, request, caller.grant.owner)
    return _described(caller, walk.id)


@router.get("/walks")
def list_walks(caller: Surveyor, state: Literal["open", "finished"] = "open") -> Walks:
    """List the open walks, or the finished ones. Only an admin sees those that others started."""
    config = caller.config()
    with caller.read() as site:
        rows = site.all(models.StoredWalk, models.StoredWalk.open == (state == "open"))
        return Walks(walks=walks.listed(site, [walk for walk in rows if _is_own(caller, walk)], config))


@router.get("/walks/{number}")
def get_walk(caller: Surveyor, number: PathId) -> Walk:
    """A walk, with the beacons' identities, what is being heard, and the coverage so far."""
    return _described(caller, number)


@router.post("/walks/{number}/marks")
def add_mark(caller: Surveyor, number: PathId, mark: Mark, create: bool = True) -> Walk:
    """Say where the surveyor is. A repeat of a mark's id is ignored.

    A zone or floor that the site lacks is created; with `create=false`, the mark is refused instead.
    With a carried device, a mark from before the walk began uses the readings that were kept. Only an
    admin's reaches back more than 15 minutes.
    """
    config = caller.config()
    with caller.record() as site:
        walks.mark(site, _own(caller, site, number).id, mark, create=create)
        if caller.grant.role == "admin" or mark.age <= LONGEST_STAY_S:
            walks.backfill(site, caller.runtime.journal, config, number, mark)
    return _described(caller, number)


@router.delete("/walks/{number}/marks/{mark}")
def take_back_mark(caller: Surveyor, number: PathId, mark: PathName) -> Walk:
    """Undo a mark. What was recorded under it is left out of the survey."""
    with caller.record() as site:
        walks.set_taken_back(site, _own(caller, site, number).id, mark, taken_back=True)
    return _described(caller, number)


@router.post("/walks/{number}/marks/{mark}/put-back")
def put_back_mark(caller: Surveyor, number: PathId, mark: PathName) -> Walk:
    """Redo a mark that was taken back. What was recorded under it counts again."""
    with caller.record() as site:
        walks.set_taken_back(site, _own(caller, site, number).id, mark, taken_back=False)
    return _described(caller, number)


@router.post("/walks/{number}/scans")
def add_scans(caller: Surveyor, number: PathId, scans: Scans) -> Walk:
    """Add what the surveyor's scanner heard from the monitors. A repeat of a scan's id is ignored."""
    with caller.record() as site:
        walks.add_scans(site, _own(caller, site, number).id, scans)
    return _described(caller, number)


@router.post("/walks/{number}/finish")
def finish_walk(caller: Surveyor, number: PathId) -> Walk:
    """Store it as a survey and build the map. Monitors go back to capturing."""
    with caller.edit() as site:
        walks.finish(site, _own(caller, site, number).id)
    return _described(caller, number)


@router.post("/walks/{number}/gains", status_code=202)
def learn_gains(caller: Admin, number: PathId) -> JobInfo:
    """End a carried device's walk by learning the monitors' gains from it, instead of storing a survey."""
    with caller.edit() as site:
        return JobInfo.model_validate(gains.ask(site, number))


@router.delete("/walks/{number}", status_code=204)
def discard_walk(caller: Surveyor, number: PathId) -> None:
    """Delete an open walk with all that it recorded. Monitors go back to capturing."""
    with caller.edit() as site:
        walks.discard(site, _own(caller, site, number).id)


@router.post("/self-survey", status_code=202)
def start_self_survey(caller: Surveyor, request: SelfSurveyStart) -> SelfSurveyInfo:
    """Monitors take turns to beacon. It gives their links and gains, or finds one moved or deaf."""
    caller.runtime.write_contacts()
    with caller.edit() as site:
        return self_surveys.describe(self_surveys.start(site, request.radio))


@router.get("/self-survey")
def list_self_surveys(caller: PlanReader) -> SelfSurveys:
    """List self-surveys with their results, the oldest first."""
    with caller.read() as site:
        return SelfSurveys(self_surveys=[self_surveys.describe(row) for row in site.all(models.SelfSurvey)])
