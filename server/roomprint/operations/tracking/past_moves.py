"""The moves between zones that a tracker learns from, counted again from the stays in history.

So they survive a restart, every worker of a cluster has those of all devices, and a deleted device's go.
"""

from collections.abc import Collection
from typing import Final

from sqlalchemy import select

from roomprint.science.parameters import LEARNED_STAYS_S, STEP_GAP_S
from roomprint.science.tracking import MoveCounts
from roomprint.storage.models import RecordedZone, StoredStay
from roomprint.storage.store import OpenSite

STAYS_READ: Final = 3_000  # the newest: a few weeks of a household, and some 30 ms of the tracking thread


def counted(site: OpenSite, zones: Collection[str]) -> MoveCounts:
    """The moves between a map's zones. A zone that is not among them counts as the one it was merged into."""
    name_of = _names(site, zones)
    columns = StoredStay.device_id, StoredStay.zone_id, StoredStay.destination_id
    moved = select(*columns, StoredStay.start, StoredStay.end).filter_by(site_id=site.row.id)
    stays = site.db.execute(moved.order_by(StoredStay.id.desc()).limit(STAYS_READ)).all()
    counts = MoveCounts()
    arrivals: dict[int, tuple[str, int, float]] = {}  # by device: the zone that it left, for which, and when
    for device, zone_id, destination_id, start, end in reversed(stays):
        came_from, heading, left = arrivals.pop(device, ("", 0, 0.0))
        zone = name_of.get(zone_id)
        # As in the tracker, a brief stay may have been a mistake, and after a pause a zone need not adjoin.
        if zone and destination_id and end and end - start >= LEARNED_STAYS_S[0]:
            if heading == zone_id and came_from != zone and start - left <= STEP_GAP_S:
                counts.add(came_from, zone, end - start)
            arrivals[device] = zone, destination_id, end
    return counts


def _names(site: OpenSite, zones: Collection[str]) -> dict[int, str]:
    """For each zone of history that is one of these or has become part of one, that one's name."""
    recorded = site.all(RecordedZone)
    names = {row.id: row.name for row in recorded if row.name and row.name in zones}
    while merged := {
        row.id: names[row.merged_into] for row in recorded if row.id not in names and row.merged_into in names
    }:
        names |= merged
    return names
