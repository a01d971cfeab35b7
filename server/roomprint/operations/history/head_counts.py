"""Head counts: how many people an operator saw in a zone, kept beside the devices counted at that time."""

from collections.abc import Sequence
from typing import Final

from pydantic import Field

from roomprint.operations.history import periods
from roomprint.operations.history.periods import KINDS, LENGTHS_S
from roomprint.operations.history.spans import Span
from roomprint.operations.schema import Input, Output, UnixTime
from roomprint.operations.site import recorded_zones
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.times import Moment, time_zone_of, unix_time
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.storage.models import HeadCount, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.wire import Name

MAX_HEAD_COUNTS: Final = 100_000
# A remembered time is rarely exact, and a count of randomised addresses jumps from minute to minute.
AROUND_S: Final = 120
# The newest minute is not stored yet, and a phone's clock may be a little ahead.
IS_NOW_S: Final = 2 * LENGTHS_S[-1]


class HeadCountRequest(Input):
    """How many people are, or were, in a zone."""

    zone: Name
    people: int = Field(ge=0, le=100_000)
    time: Moment | None = Field(None, description="ISO 8601 or Unix seconds. By default, now.")


class HeadCountInfo(Output):
    """A head count, and the devices that were counted in its zone then."""

    id: int
    zone: str
    time: UnixTime
    people: int
    devices: float


class HeadCounts(Output):
    """Head counts, the oldest first."""

    head_counts: list[HeadCountInfo]


def add(
    site: OpenSite, request: HeadCountRequest, shown: Sequence[EstimateSnapshot], config: SiteConfig
) -> HeadCountInfo:
    """Store a head count. It replaces any other of that zone and minute, so a slip is mended by repeating."""
    zone = site.named(StoredZone, request.zone).name
    zone_id = recorded_zones.ensure(site, [zone])[zone]
    time = site.now if request.time is None else unix_time(request.time, time_zone_of(site))
    if time > site.now + IS_NOW_S:
        raise BadInputError("that time is in the future; check it, and the site's time zone")
    if time < site.now - IS_NOW_S:
        devices = _devices_then(site, zone_id, time)
    elif zone in snapshots.listened_zones(shown):
        counts = snapshots.occupancy(shown, config, site.now).zones
        devices = sum(count.devices for count in counts if count.zone == zone)
    else:
        devices = None
    if devices is None:
        raise ConflictError(
            f"{zone!r} was not listened to at that time, so there are no devices to compare with"
        )
    time, minute_s = min(time, site.now), LENGTHS_S[-1]
    same = HeadCount.zone_id == zone_id, HeadCount.time > time - minute_s, HeadCount.time < time + minute_s
    for earlier in site.all(HeadCount, *same):
        site.db.delete(earlier)
    row = HeadCount(zone_id=zone_id, time=time, people=request.people, devices=devices)
    return _described(site.add(row, limit=MAX_HEAD_COUNTS), zone)


def listed(site: OpenSite, span: Span) -> HeadCounts:
    """The head counts of a span."""
    (since, until), zones, names = span.times(site), span.zones(site), recorded_zones.names(site)
    within = [HeadCount.time >= (since or 0), *([] if until is None else [HeadCount.time < until])]
    if zones is not None:
        within.append(HeadCount.zone_id.in_(number for number, name in names.items() if name in zones))
    rows = site.db.scalars(site.select(HeadCount, *within).order_by(HeadCount.time))
    return HeadCounts(head_counts=[_described(row, names[row.zone_id]) for row in rows])


def _devices_then(site: OpenSite, zone_id: int, time: float) -> float | None:
    """The mean over the five minutes around a time, or over its quarter of an hour if minutes are gone."""
    length_s = periods.resolution_s(time - AROUND_S, site.now)
    start, margin_s = int(time // length_s) * length_s, AROUND_S // length_s * length_s
    tallies = periods.between(site, length_s, start - margin_s, start + length_s + margin_s, [zone_id])
    listened_s = float(tallies["listened_s"].sum())
    return sum(float(tallies[kind].sum()) for kind in KINDS) / listened_s if listened_s else None


def _described(row: HeadCount, zone: str) -> HeadCountInfo:
    return HeadCountInfo(
        id=row.id, zone=zone, time=row.time, people=row.people, devices=round(row.devices, 1)
    )
