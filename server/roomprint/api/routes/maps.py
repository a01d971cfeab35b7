from typing import Annotated

from fastapi import Query
from pydantic import Field

from roomprint.api.access import Admin, PathId, PlanReader, Reader, api_router
from roomprint.operations.jobs.job_queue import JobInfo
from roomprint.operations.maps import activation, versions
from roomprint.operations.maps.activation import Activated, Effects, Target
from roomprint.operations.maps.versions import MapInfo
from roomprint.operations.schema import Output
from roomprint.operations.tracking import locating
from roomprint.operations.tracking.locating import Fingerprint, Located
from roomprint.storage.models import Map
from roomprint_shared.errors import NotFoundError
from roomprint_shared.wire import Radio

router = api_router("maps")


class Maps(Output):
    """The versions of a site's maps."""

    maps: list[MapInfo] = Field(description="The oldest first.")


@router.get("/maps")
def list_maps(
    caller: PlanReader,
    newest: Annotated[
        int | None, Query(ge=0, lt=2**31, description="Only so many of each radio, and its active version.")
    ] = None,
    version: Annotated[
        int | None, Query(ge=0, lt=2**31, description="With `newest`, this version too.")
    ] = None,
    at: Annotated[
        float | None,
        Query(ge=0, allow_inf_nan=False, description="With `newest`, also the newest at this Unix time."),
    ] = None,
) -> Maps:
    """Every version of each radio's map, with the surveys that it was built from."""
    with caller.read() as site:
        return Maps(maps=versions.listed(site, newest, version, at))


@router.get("/maps/{radio}")
def get_active_map(caller: PlanReader, radio: Radio) -> MapInfo:
    """The active version. Its tag is the one that `If-Match` takes when activating or rolling back."""
    with caller.read() as site:
        if active := site.last(Map, Map.radio == radio, Map.active):
            return versions.describe(active)
    raise NotFoundError(f"no version of the {radio} map is active")


@router.post("/maps/{radio}/build", status_code=202)
def build_map(caller: Admin, radio: Radio) -> JobInfo:
    """Queue a build from the current surveys. Any change to them also queues one."""
    with caller.edit() as site:
        return JobInfo.model_validate(versions.rebuild(site, radio))


@router.get("/maps/{radio}/effects")
def get_effects(caller: Admin, radio: Radio, to: Target = "previous") -> Effects:
    """What rolling back (`previous`), unpinning (`latest`) or activating a version would change."""
    with caller.read() as site:
        return activation.effects(site, radio, to)


@router.post("/maps/{radio}/roll-back")
def roll_back(caller: Admin, radio: Radio) -> Activated:
    """Activate and pin the version before the active one, with its zones, outlines and exclusions."""
    with caller.edit() as site:
        return activation.go_to(site, radio, "previous")


@router.post("/maps/{radio}/unpin")
def unpin(caller: Admin, radio: Radio) -> Activated:
    """Activate the latest version that was not held back, with its zones, and each new one from now on."""
    with caller.edit() as site:
        return activation.go_to(site, radio, "latest")


@router.post("/maps/{radio}/{version}/activate")
def activate(caller: Admin, radio: Radio, version: PathId) -> Activated:
    """Activate a version, with its zones, outlines and exclusions, and pin it until `unpin`."""
    with caller.edit() as site:
        return activation.go_to(site, radio, version)


@router.post("/maps/{radio}/{version}/accept")
def accept(caller: Admin, radio: Radio, version: PathId) -> Activated:
    """Activate the version that a check has held back, and each new one from now on."""
    with caller.edit() as site:
        return activation.accept(site, radio, version)


@router.post("/locate")
def locate(caller: Reader, fingerprint: Fingerprint) -> Located:
    """Where one fingerprint was taken. Nothing is stored."""
    return locating.locate(caller.runtime.store, caller.runtime.map_cache, caller.config(), fingerprint)
