"""Giving a zone's survey rows to the zones that have been drawn in its place."""

from collections import Counter
from dataclasses import replace
from typing import Final

from roomprint.operations.jobs import job_queue
from roomprint.operations.site import renaming, zones
from roomprint.operations.site.zones import Merge
from roomprint.operations.surveying import surveys
from roomprint.science.data.survey import Survey
from roomprint.storage.models import Correction, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite

# A new zone that has this share of the old one's positions is the same room under another name.
SAME_ROOM: Final = 0.8


def reassign(site: OpenSite, name: str) -> None:
    """Have a zone's rows with a position take the zone drawn around them, and delete it if nothing is left.

    What has no position goes to the zone that took nearly all of those. Failing that, it keeps this zone,
    which stays, and loses its outline if other zones took rows from it.
    """
    zone, before = site.named(StoredZone, name), zones.layout_of(site)
    after = replace(before, zones=tuple(each for each in before.zones if each.name != name))
    stored = site.all(StoredSurvey, StoredSurvey.source != "self-survey")
    rows = Survey.joined([Survey.empty(), *(surveys.rows_of(row).with_monitors([]) for row in stored)])
    # Where the new zones overlap the old, only the old outline says which rows were in it.
    own = (
        replace(before, zones=tuple(each for each in before.zones if each.name == name)).label(rows).zone
        == name
    )
    placed = rows.take(own & rows.has_position)
    heirs = Counter(after.zones_at(placed.floor, placed.xy).tolist())
    heir = next((each for each, count in heirs.items() if each and count >= SAME_ROOM * len(placed)), None)
    unplaced = (own & ~rows.has_position).any() or site.count(Correction, Correction.zone == name)
    if unplaced and not len(placed):
        return
    if heir and (unplaced or site.count(Monitor, Monitor.zone == name)):
        renaming.follow_positions(site, name)
        outline, zone.polygon = site.named(StoredZone, heir).polygon, None
        zones.merge(site, heir, Merge(zones=[name]))
        site.named(StoredZone, heir).polygon = outline
    elif unplaced:
        renaming.follow_positions(site, name)
        zone.polygon = None
        job_queue.rebuild_maps(site)
    else:
        zones.delete(site, name)
