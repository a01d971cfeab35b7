"""An admin's choice of version: going back to one, accepting one that waits, and following the latest."""

from typing import Literal

from pydantic import Field

from roomprint.operations.jobs import job_queue
from roomprint.operations.maps import versions
from roomprint.operations.maps.restoring import Restoration
from roomprint.operations.maps.versions import MapInfo
from roomprint.operations.schema import Id, Output
from roomprint.operations.site import held_maps
from roomprint.operations.surveying import surveys
from roomprint.storage.models import Job, Map, StoredSurvey
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import Radio

# "previous" and "latest" pass over versions that were held back.
Target = Literal["previous", "latest"] | Id


class Effects(Output):
    """What activating a version does to the site, besides changing the map."""

    version: int
    changes: list[str] = Field(description="To zones, outlines, doorways, exclusions and labels.")
    notes: list[str] = Field(description="What is not restored, and what else follows.")
    undo: int | None = Field(description="The version whose activation undoes the changes, if there is one.")


class Activated(MapInfo):
    """The version that is now active, and what that did."""

    effects: Effects


def effects(site: OpenSite, radio: Radio, target: Target) -> Effects:
    """What going to a version would do. Nothing changes."""
    return _planned(site, _chosen(site, radio, target), pin=target != "latest")[0]


def go_to(site: OpenSite, radio: Radio, target: Target) -> Activated:
    """Activate a version and restore its setup. It is pinned, unless the target is "latest"."""
    return _activate(site, _chosen(site, radio, target), pin=target != "latest")


def accept(site: OpenSite, radio: Radio, number: int) -> Activated:
    """Activate the version that waits, and let later ones replace it."""
    row, waiting = versions.version(site, radio, number), held_maps.waiting(site, radio)
    is_repeat = row.active and row is site.last(Map, Map.radio == radio)
    if not is_repeat and (waiting is None or waiting.version != number):
        instead = f"version {waiting.version} is" if waiting else "no version is"
        raise ConflictError(f"version {number} of the {radio} map is not waiting to be accepted; {instead}")
    return _activate(site, row, pin=False)


def _chosen(site: OpenSite, radio: Radio, target: Target) -> Map:
    if isinstance(target, int):
        return versions.version(site, radio, target)
    passed = Map.radio == radio, Map.problems.is_(None)
    if target == "latest":
        return site.last(Map, *passed) or versions.version(site, radio)
    active = versions.version(site, radio)
    if earlier := site.last(Map, *passed, Map.version < active.version):
        return earlier
    raise ConflictError(f"version {active.version} is the first; there is none to roll back to")


def _planned(site: OpenSite, row: Map, *, pin: bool) -> tuple[Effects, Restoration | None]:
    newest, active = (site.last(Map, Map.radio == row.radio, *only) for only in ((), (Map.active,)))
    nothing = Effects(version=row.version, changes=[], notes=[], undo=active and active.version)
    if row is active and (row is newest or not pin):
        return nothing, None
    restoration = Restoration(site, row)
    changes, notes = [step.sentence for step in restoration.steps], list(restoration.notes())
    has_todays_setup = (each for each in (active, newest) if each and not Restoration(site, each).steps)
    undo = next(has_todays_setup, None) if changes else active
    if changes and undo is None:
        builds = Job.kind == "build", Job.radio == row.radio, Job.state.in_(job_queue.UNFINISHED)
        if not site.count(Job, *builds):
            notes.append("No version has the site as it is now, so these changes cannot be undone.")
        elif pin:
            raise ConflictError("the latest changes are in no version yet; try again when it has been built")
        else:
            return nothing, None  # the version being built has today's setup, and will replace this one
    return Effects(version=row.version, changes=changes, notes=notes, undo=undo and undo.version), restoration


def _activate(site: OpenSite, row: Map, *, pin: bool) -> Activated:
    done, restoration = _planned(site, row, pin=pin)
    if restoration:
        restoration.apply()
    if row.active and done.changes and held_maps.waiting(site, row.radio):
        job_queue.rebuild_maps(site, row.radio)  # the changes that were waiting have been taken back
    accepted = [number for problem in row.problems or () for number in problem["surveys"]]
    for survey in site.all(StoredSurvey, StoredSurvey.id.in_(accepted)):
        surveys.note_mistake(survey, None)
    row.problems = None
    versions.activate(site, row, pin=pin)
    return Activated(**dict(versions.describe(row)), effects=done)
