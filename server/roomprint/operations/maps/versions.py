"""Map versions: building them, choosing the active one, and loading it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Final

from pydantic import Field

from roomprint.operations.jobs import job_queue, map_sources
from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.operations.maps.inputs import MapInputs
from roomprint.operations.schema import ETag, Output
from roomprint.operations.site import renaming
from roomprint.science.data.layout import Renaming
from roomprint.science.maps.radio_map import RadioMap, Recipe, StaleMapError, build_map
from roomprint.science.progress import Progress
from roomprint.storage import etags
from roomprint.storage.models import Job, Map, StoredSurvey
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import ConflictError, NotFoundError
from roomprint_shared.wire import Radio

# Rolling back this far is instant. An older version is built again first, which saves its space.
BUILT_VERSIONS_KEPT: Final = 5

Loader = Callable[[Progress], RadioMap]


class Origin(Output):
    """A survey that went into a version."""

    id: int = Field(description="A survey's.")
    offset: int = Field(description="Its row r is row r + offset in this version's diagnoses.")


class CoverageInfo(Output):
    """How much of the surveys falls in one zone."""

    fingerprints: int
    visits: int


class MapInfo(Output):
    """One version of a map, and what it was built from."""

    radio: Radio
    version: int
    created: float
    active: bool
    pinned: bool = Field(description="While the active version is pinned, new ones do not replace it.")
    recipe: Recipe
    fingerprints: int
    surveys: list[Origin]
    coverage: dict[str, CoverageInfo]
    learned: dict[str, Any]
    etag: ETag


def describe(row: Map) -> MapInfo:
    """A version as the API gives it, with today's names for its zones."""
    columns = {key: getattr(row, key) for key in MapInfo.model_fields.keys() - {*row.summary, "etag"}}
    return MapInfo.model_validate({**renaming.summary_today(row), **columns, "etag": etags.of(row)})


def version(site: OpenSite, radio: Radio, number: int | None = None) -> Map:
    """A version, by default the active one."""
    row = site.last(Map, Map.radio == radio, Map.active if number is None else Map.version == number)
    if row is not None:
        return row
    if number is not None:
        raise NotFoundError(f"there is no version {number} of the {radio} map")
    raise ConflictError(f"there is no {radio} map yet; add a survey, or wait for its map to be built")


def activate(site: OpenSite, row: Map, *, pin: bool) -> MapInfo:
    """Make a version the active one, and have it built again if its build was dropped."""
    for other in site.all(Map, Map.radio == row.radio, Map.active):
        other.active = other.pinned = False
    row.active, row.pinned = True, pin
    if row.built_at is None:
        job_queue.queue(site, "restore", row.radio, {"version": row.version})
    site.reconfigured()
    return describe(row)


def roll_back(site: OpenSite, radio: Radio) -> MapInfo:
    """Activate and pin the version before the active one."""
    active = version(site, radio)
    earlier = site.last(Map, Map.radio == radio, Map.version < active.version)
    if earlier is None:
        raise ConflictError(f"version {active.version} is the first; there is none to roll back to")
    return activate(site, earlier, pin=True)


def follow_latest(site: OpenSite, radio: Radio) -> MapInfo:
    """Activate the newest version, and let later ones replace it."""
    return activate(site, site.last(Map, Map.radio == radio) or version(site, radio), pin=False)


def require_survey(site: OpenSite, radio: Radio) -> None:
    """Raise unless the radio has an enabled survey of measured fingerprints."""
    measured = StoredSurvey.source != "self-survey"
    if not site.count(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.enabled, measured):
        raise ConflictError(f"the site has no {radio} survey yet")


def rebuild(site: OpenSite, radio: Radio) -> Job:
    """Queue a new version from the surveys as they stand."""
    if not map_sources.can_build(site, radio):
        raise ConflictError(
            f"the site has no {radio} survey yet, and no {radio} monitor has a zone or a position"
        )
    return job_queue.queue(site, "build", radio)


def load(store: Store, site_name: str, radio: Radio, number: int) -> RadioMap | None:
    """A version ready for use; None while it is being built again."""
    with store.read(site_name) as site:
        row = version(site, radio, number)
        built, names = row.built, renaming.of(row)
    if loaded := _unpacked(built, names):
        return loaded
    with store.edit(site_name) as site:
        row = version(site, radio, number)
        if row.built == built and not _is_being_restored(site, row):
            row.built = row.built_at = None
            job_queue.queue(site, "restore", radio, {"version": number})
    return None


def loader(row: Map) -> Loader:
    """For work in another process: it gives the version as it was built or, failing that, builds it again."""
    return partial(_load_or_build, row.built, renaming.of(row), MapInputs.of(row))


def plan_build(site: OpenSite, job: Job) -> Work:
    """Read today's inputs for a new version, which becomes active unless another is pinned."""
    inputs, radio, read_at = MapInputs.today(site, job.radio), job.radio, site.now_in_sequence()
    columns, names = inputs.columns(), {row.id: renaming.of(row) for row in site.all(StoredSurvey)}
    before = (newest := site.last(Map, Map.radio == radio)) and newest.id

    def keep(site: OpenSite, outcome: Outcome) -> Outcome:
        latest, active = (site.last(Map, Map.radio == radio, *only) for only in ((), (Map.active,)))
        if latest and latest.id != before and latest.created > read_at:  # built from newer surveys meanwhile
            return Outcome({"version": latest.version})
        if any(names.get(row.id) not in (None, renaming.of(row)) for row in site.all(StoredSurvey)):
            job_queue.queue(
                site, "build", radio
            )  # something was renamed meanwhile, and this has the old name
            return Outcome({"version": None})
        row = site.add(
            Map(
                radio=radio,
                version=latest.version + 1 if latest else 1,
                created=min(read_at, site.now_in_sequence()),  # the clock may have gone back meanwhile
                summary={},
                **columns,
            )
        )
        _keep_built(site, row, outcome)
        if not (active and active.pinned) and map_sources.can_build(site, radio):
            activate(site, row, pin=False)
        old = (Map.version <= row.version - BUILT_VERSIONS_KEPT, ~Map.active, Map.built_at.is_not(None))
        for stale in site.all(Map, Map.radio == radio, *old):
            stale.built = stale.built_at = None
        return Outcome({"version": row.version})

    return Work(partial(_build, inputs), keep)


def plan_restore(site: OpenSite, job: Job) -> Work:
    """Read a version's stored inputs, to build it again."""
    radio, number = job.radio, job.options["version"]

    def keep(site: OpenSite, outcome: Outcome) -> Outcome:
        _keep_built(site, version(site, radio, number), outcome)
        return Outcome({"version": number})

    return Work(partial(_build, MapInputs.of(version(site, radio, number), as_named_then=True)), keep)


def _is_being_restored(site: OpenSite, row: Map) -> bool:
    jobs = site.all(Job, Job.kind == "restore", Job.radio == row.radio, Job.state.in_(job_queue.UNFINISHED))
    return row.built is None and any(job.options["version"] == row.version for job in jobs)


def _unpacked(built: bytes | None, names: Renaming) -> RadioMap | None:
    with suppress(StaleMapError):
        return RadioMap.from_bytes(built, names) if built else None
    return None


def _load_or_build(built: bytes | None, names: Renaming, inputs: MapInputs, progress: Progress) -> RadioMap:
    return _unpacked(built, names) or build_map(inputs.survey, inputs.recipe, inputs.layout, progress)


def _build(inputs: MapInputs, progress: Progress) -> Outcome:
    built = build_map(inputs.survey, inputs.recipe, inputs.layout, progress)
    return Outcome({**inputs.summary(), "learned": built.summary}, {"map": built.to_bytes()})


def _keep_built(site: OpenSite, row: Map, outcome: Outcome) -> None:
    row.summary, row.built, row.built_at = outcome.result, outcome.files["map"], site.now
