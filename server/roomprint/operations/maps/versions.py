"""Map versions: building, storing and loading them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Final

from pydantic import Field
from sqlalchemy import or_

from roomprint.operations.jobs import job_queue, map_sources
from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.operations.maps.inputs import MapInputs
from roomprint.operations.maps.reviews import Review
from roomprint.operations.maps.setups import Setup
from roomprint.operations.schema import ETag, Output
from roomprint.operations.site import renaming
from roomprint.operations.site.held_maps import MapProblem
from roomprint.operations.surveying import surveys
from roomprint.science.data.layout import Renaming
from roomprint.science.maps.radio_map import RadioMap, Recipe, StaleMapError, build_map
from roomprint.science.progress import Progress, part_of
from roomprint.storage import etags, map_parts, map_rows
from roomprint.storage.models import Floor, Job, Json, Map, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import ConflictError, NotFoundError
from roomprint_shared.wire import RADIOS, Radio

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
    problems: list[MapProblem] = Field(
        description="Why it was held back. Empty if it was not, or was accepted."
    )
    recipe: Recipe
    fingerprints: int
    surveys: list[Origin]
    coverage: dict[str, CoverageInfo]
    learned: dict[str, Any]
    etag: ETag


def describe(row: Map) -> MapInfo:
    """A version as the API gives it, with today's names for its zones."""
    summary = renaming.summary_today(row)
    columns = {key: getattr(row, key) for key in MapInfo.model_fields.keys() - {*summary, "etag"}}
    columns["problems"] = row.problems or []
    return MapInfo.model_validate({**summary, **columns, "etag": etags.of(row)})


def listed(
    site: OpenSite, newest: int | None = None, number: int | None = None, at: float | None = None
) -> list[MapInfo]:
    """All versions, the oldest first, or only each radio's active one and so many of its newest.

    To those few, `number` adds the version of that number, and `at` the one that was the newest then.
    """
    if newest is None:
        return list(map(describe, site.all(Map)))
    latest = filter(None, (site.last(Map, Map.radio == radio) for radio in RADIOS))
    wanted: list[Any] = [(Map.radio == row.radio) & (Map.version > row.version - newest) for row in latest]
    if number is not None:
        wanted.append(Map.version == number)
    if at is not None:
        then = filter(None, (site.last(Map, Map.radio == radio, Map.created <= at) for radio in RADIOS))
        wanted += [Map.id == row.id for row in then]
    return list(map(describe, site.all(Map, or_(Map.active, *wanted))))


def version(site: OpenSite, radio: Radio, number: int | None = None) -> Map:
    """A version, by default the active one."""
    row = site.last(Map, Map.radio == radio, Map.active if number is None else Map.version == number)
    if row is not None:
        return row
    if number is not None:
        raise NotFoundError(f"there is no version {number} of the {radio} map")
    raise ConflictError(f"there is no {radio} map yet; add a survey, or wait for its map to be built")


def activate(site: OpenSite, row: Map, *, pin: bool) -> None:
    """Make a version the active one, and have it built again if its build was dropped."""
    for other in site.all(Map, Map.radio == row.radio, Map.active):
        other.active = other.pinned = False
    row.active, row.pinned = True, pin
    if row.built_at is None:
        job_queue.queue(site, "restore", row.radio, {"version": row.version})
    site.reconfigured()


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
    """Read today's inputs for a new version. It goes live unless a check holds it or another is pinned."""
    radio, read_at, names = job.radio, site.now_in_sequence(), _names(site)
    review, setup = Review.of(site, radio), Setup.today(site).stored()
    blocks = map_rows.blocks(site, review.inputs.survey, review.inputs.sources())
    newest, current = (site.last(Map, Map.radio == radio, *only) for only in ((), (Map.active,)))
    newest_id, current_id = newest and newest.id, current and current.id

    def keep(site: OpenSite, outcome: Outcome) -> Outcome:
        latest, active = (site.last(Map, Map.radio == radio, *only) for only in ((), (Map.active,)))
        if (
            latest and latest.id != newest_id and latest.created > read_at
        ):  # built from newer surveys meanwhile
            return Outcome({"version": latest.version})
        is_renamed = any(names.get(key, name) != name for key, name in _names(site).items())
        if is_renamed or (active and active.id != current_id):  # it has an old name, or was checked in vain
            job_queue.rebuild_maps(site, radio)
            return Outcome({"version": None})
        mistakes = dict(outcome.result["mistakes"])
        for survey in site.all(StoredSurvey, StoredSurvey.id.in_(mistakes)):
            surveys.note_mistake(survey, mistakes[survey.id])
        number = latest.version if latest else 0
        for index, draft in enumerate(outcome.result["drafts"]):
            built, inputs = outcome.files.get(str(index)), review.inputs.without(draft["left_out"])
            own = {name: blocks[name] for name in inputs.sources()}
            rows, layout = map_rows.document(site, inputs.survey.monitors, own), inputs.stored_layout()
            row = site.add(
                Map(
                    radio=radio,
                    version=(number := number + 1),
                    created=min(read_at, site.now_in_sequence()),  # the clock may have gone back meanwhile
                    problems=draft["problems"] or None,
                    recipe=inputs.recipe.model_dump(mode="json"),
                    built=built,
                    built_at=site.now if built else None,
                    **map_parts.columns(
                        site, radio, rows=rows, layout=layout, setup=setup, summary=draft["summary"]
                    ),
                )
            )
            if not row.problems and not (active and active.pinned) and map_sources.can_build(site, radio):
                activate(site, row, pin=False)
        for stale in _old_and_built(site, radio):
            stale.built = stale.built_at = None
        return Outcome({"version": number})

    current_map = (current.built, renaming.of(current)) if current else (None, Renaming())
    return Work(partial(_build_and_check, review, *current_map), keep)


def plan_restore(site: OpenSite, job: Job) -> Work:
    """Read a version's stored inputs, to build it again."""
    radio, number = job.radio, job.options["version"]

    def keep(site: OpenSite, outcome: Outcome) -> Outcome:
        row = version(site, radio, number)
        for stale in _old_and_built(site, radio)[BUILT_VERSIONS_KEPT - 1 :]:
            stale.built = stale.built_at = None
        row.summary_part = map_parts.columns(site, radio, summary=outcome.result)["summary_part"]
        row.built, row.built_at = outcome.files["map"], site.now
        return Outcome({"version": number})

    return Work(partial(_build, MapInputs.of(version(site, radio, number), as_named_then=True)), keep)


def _old_and_built(site: OpenSite, radio: Radio) -> list[Map]:
    """The built versions that are neither active nor among the newest, from the one that was built last."""
    newest = site.last(Map, Map.radio == radio)
    old = Map.version <= (newest.version if newest else 0) - BUILT_VERSIONS_KEPT
    query = site.select(Map, Map.radio == radio, old, ~Map.active, Map.built_at.is_not(None))
    return list(site.db.scalars(query.order_by(Map.built_at.desc(), Map.id.desc())))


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


def _build_and_check(review: Review, built: bytes | None, names: Renaming, progress: Progress) -> Outcome:
    """`built` and `names` are the active version's."""
    verdict = review.verdict(
        lambda inputs: build_map(inputs.survey, inputs.recipe, inputs.layout, progress),
        lambda inputs: _load_or_build(built, names, inputs, part_of(progress, 0.99, 1)),
        progress,
    )
    drafts: list[Json] = [
        {
            "left_out": sorted(draft.left_out),
            "problems": [problem.model_dump() for problem in draft.problems],
            "summary": review.inputs.without(draft.left_out).summary()
            | {"learned": draft.built.summary if draft.built else {}},
        }
        for draft in verdict.drafts
    ]
    files = {str(index): draft.built.to_bytes() for index, draft in enumerate(verdict.drafts) if draft.built}
    return Outcome({"drafts": drafts, "mistakes": list(verdict.mistakes.items())}, files)


def _names(site: OpenSite) -> dict[tuple[type, int], object]:
    """What a rename or a merge changes, by table and id."""
    names: dict[tuple[type, int], object] = {
        (StoredSurvey, row.id): row.renamed for row in site.all(StoredSurvey)
    }
    return names | {(table, row.id): row.name for table in (StoredZone, Floor) for row in site.all(table)}
