"""ESPresense nodes are named after their rooms, so a node's name gives its monitor a zone."""

from roomprint.operations.jobs import job_queue
from roomprint.operations.site import zones
from roomprint.operations.site.spellings import Spellings
from roomprint.storage.models import Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.tables.names import respelled


def zone_from_name(site: OpenSite, name: str, room: str) -> None:
    """Put a monitor in the zone of the room that it is named after, unless a person has said where it is.

    A missing zone is created only where it cannot take devices from a zone that has another name.
    """
    row = site.find(Monitor, name)
    if row is None or row.zone is not None or row.x is not None:
        return
    known = {zone.name for zone in site.all(StoredZone)}
    zone = _zone_named(room, known) or _zone_named(name, known) or room
    if zone in known or _names_are_rooms(site, name):
        row.zone = zones.ensure(site, zone).name
        site.reconfigured()
        job_queue.rebuild_maps(site)


def _names_are_rooms(site: OpenSite, name: str) -> bool:
    """Whether nothing is surveyed yet, or this monitor is new to a site whose others are named so."""
    surveys = site.all(StoredSurvey, StoredSurvey.source != "self-survey")
    if any(name in survey.summary["monitors"] for survey in surveys):
        return False
    zoned = [(monitor.name, monitor.zone) for monitor in site.all(Monitor) if monitor.zone]
    return not surveys or any(_zone_named(other, {zone}) for other, zone in zoned)


def _zone_named(name: str, known: set[str]) -> str | None:
    spelling = respelled([name], known)[name]
    return spelling if spelling in known else Spellings(known).find(name)
