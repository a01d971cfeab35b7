"""Sites: one deployment each."""

from pydantic import Field
from sqlalchemy import select

from roomprint.operations.jobs import job_queue, map_sources
from roomprint.operations.schema import ETag, Output
from roomprint.operations.site import held_maps, new_monitors, renaming
from roomprint.operations.site.settings import SiteSettings, settings_of
from roomprint.storage import etags
from roomprint.storage.models import (
    Correction,
    Device,
    Floor,
    Job,
    Map,
    Monitor,
    Site,
    StoredSurvey,
    StoredZone,
)
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.channels import SIX_GHZ_OFFSET, is_channel
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import RADIOS, Radio


class WalkAgain(Output):
    """A monitor that the map knows too little of, and the zones still to be visited or surveyed for it."""

    monitor: str
    radio: Radio
    zones: list[str]


class MapNeeds(Output):
    """What keeps a radio's map from being complete."""

    building: bool
    error: str | None = Field(description="Why the last build failed.")
    waiting: held_maps.Waiting | None = Field(description="A version that a check has held back, and why.")
    unsurveyed_zones: list[str]
    walk_again: list[WalkAgain] = Field(
        description="Monitors that are new, moved or replaced since a survey."
    )


class SiteInfo(Output):
    """A site, its settings, and the state of its maps."""

    name: str
    maps: dict[Radio, int] = Field(description="The active version per radio, once there is one.")
    needs: dict[Radio, MapNeeds] = Field(description="For each radio that has a survey or a map.")
    counts: dict[str, int] = Field(
        description="Of floors, zones, monitors, devices, surveys and corrections."
    )
    settings: SiteSettings
    etag: ETag


def names(store: Store) -> list[str]:
    """The name of every site, sorted."""
    with store.database.reading() as db:
        return list(db.scalars(select(Site.name).order_by(Site.name)))


def ensure(store: Store, name: str) -> None:
    """Create a site with default settings, unless it exists."""
    with store.edit(name, create=True):
        pass


def configure(site: OpenSite, change: SiteSettings) -> None:
    """Set what was given, and keep the rest."""
    _check_channels(change.wifi_channels)
    before = settings_of(site.row)
    stored = dict(site.row.settings)
    for key, value in change.given().items():
        stored[key] = {**stored.get(key, {}), **value} if isinstance(value, dict) else value
    site.row.settings = stored
    for name in {name for pair in change.doorways for name in pair}:
        site.named(StoredZone, name)
    after = settings_of(site.row)
    if (before.recipe, before.doorways) != (after.recipe, after.doorways):
        job_queue.rebuild_maps(site)


def _check_channels(channels: list[int]) -> None:
    """Not a validator of `SiteSettings`, which must still read whatever an earlier version stored."""
    for channel in channels:
        if not is_channel(channel):
            raise BadInputError(
                f"there is no Wi-Fi channel {channel}; use 1 to 14 for 2.4 GHz, one such as 36, 40 or 149 "
                f"for 5 GHz, or {SIX_GHZ_OFFSET} more than its number for 6 GHz"
            )
        if channels.count(channel) > 1:
            raise BadInputError(f"Wi-Fi channel {channel} is listed more than once")


def delete(site: OpenSite) -> None:
    """Delete a site. The database deletes everything in it by cascade."""
    site.db.delete(site.row)


def describe(site: OpenSite) -> SiteInfo:
    """A site as the API shows it."""
    maps = {row.radio: row for row in site.all(Map, Map.active)}
    return SiteInfo(
        name=site.row.name,
        maps={radio: row.version for radio, row in maps.items()},
        needs={
            radio: _needs(site, radio, maps.get(radio))
            for radio in RADIOS
            if site.count(StoredSurvey, StoredSurvey.radio == radio) or map_sources.can_build(site, radio)
        },
        counts={
            table.__tablename__: site.count(table)
            for table in (Floor, StoredZone, Monitor, Device, StoredSurvey, Correction)
        },
        settings=settings_of(site.row),
        etag=etags.of(site.row),
    )


def _needs(site: OpenSite, radio: Radio, active: Map | None) -> MapNeeds:
    builds = (Job.radio == radio, Job.kind.in_(job_queue.MAP_KINDS))
    last_build = site.last(Job, *builds)
    coverage = renaming.summary_today(active)["coverage"] if active else {}
    return MapNeeds(
        building=bool(site.count(Job, *builds, Job.state.in_(job_queue.UNFINISHED))),
        error=last_build.error if last_build else None,
        waiting=held_maps.waiting(site, radio),
        unsurveyed_zones=[zone.name for zone in site.all(StoredZone) if zone.name not in coverage],
        walk_again=_walk_again(site, active) if active else [],
    )


def _walk_again(site: OpenSite, active: Map) -> list[WalkAgain]:
    monitors = new_monitors.unfinished(site, active).items()
    return [WalkAgain(monitor=name, radio=active.radio, zones=each.remaining) for name, each in monitors]
