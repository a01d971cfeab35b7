"""Each zone's count whenever it had changed, looked at once a minute. For means and peaks, see `periods`."""

from collections.abc import Mapping
from typing import Final

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import aliased

from roomprint.operations.history import spans
from roomprint.operations.history.periods import KINDS
from roomprint.operations.history.spans import PagedSpan
from roomprint.operations.schema import Output, UnixTime, next_cursor
from roomprint.operations.tracking.snapshots import ZoneCount
from roomprint.storage.models import Count, Period, RecordedZone
from roomprint.storage.store import OpenSite

# Fine enough for a day's chart, and a busy zone takes under 600,000 rows in 400 days.
SPACING_S: Final = 60.0


class CountInfo(Output):
    """A zone's count from `time` until its next one. The numbers are null while it was not listened to."""

    time: UnixTime
    zone: str
    enrolled: int | None
    stable: int | None
    randomised: int | None
    devices: int | None = Field(description="The three kinds together.")

    @classmethod
    def of(cls, row: Count) -> "CountInfo":
        """A stored count."""
        numbers = {kind: getattr(row, kind) for kind in KINDS}
        numbers["devices"] = sum(numbers.values())
        return cls(time=row.time, zone=row.zone, **(numbers if row.listened else dict.fromkeys(numbers)))


class CountPage(Output):
    """One page of the occupancy history."""

    before: list[CountInfo]  # on the first page, each zone's count as the span began
    counts: list[CountInfo]
    next: int | None


def page(site: OpenSite, span: PagedSpan) -> CountPage:
    """The counts stored in a span."""
    (since, until), zones = span.times(site), span.zones(site)
    mine = [Count.site_id == site.row.id, *spans.within(site, Count.time, since, until)]
    rows = span.page_of(site, Count, [mine] if zones is None else [[*mine, Count.zone == z] for z in zones])
    before = latest(site, since) if since and span.after is None else []
    return CountPage(
        before=[CountInfo.of(row) for row in before if zones is None or row.zone in zones],
        counts=[CountInfo.of(row) for row in rows],
        next=next_cursor(rows, span.limit),
    )


def latest(site: OpenSite, before: float | None = None) -> list[Count]:
    """Each zone's last count, or its last before a Unix time."""
    count = aliased(Count)
    own = select(count.id).where(count.site_id == site.row.id, count.zone == RecordedZone.name)
    if before is not None:
        own = own.where(count.time < before, count.id <= (spans.last_id(site, Count.time, before) or 0))
    newest = own.order_by(count.id.desc()).limit(1).scalar_subquery()
    ids = select(newest).where(RecordedZone.site_id == site.row.id, RecordedZone.name.is_not(None))
    return list(
        site.db.scalars(select(Count).where(Count.id.in_(site.db.scalars(ids).all())).order_by(Count.id))
    )


def record(site: OpenSite, counts: Mapping[str, ZoneCount | None], time: float) -> None:
    """Store the counts that have changed, all together so that zones add up. None is not listened to."""
    stored = {row.zone: _numbers(row) if row.listened else None for row in latest(site)}
    for zone in sorted({*counts, *stored}):
        count = counts.get(zone)
        numbers = _numbers(count) if count or zone not in counts else None  # a deleted zone is empty
        # A zone's history begins with its first device.
        if numbers != stored.get(zone, numbers and _numbers(None)):
            site.db.add(
                Count(
                    site_id=site.row.id,
                    time=time,
                    zone=zone,
                    listened=numbers is not None,
                    **(numbers or _numbers(None)),
                )
            )


def record_stop(site: OpenSite) -> None:
    """As counting starts, mark every zone as unknown from when it last stopped."""
    if period := site.last(Period):
        rows = latest(site)
        record(
            site, dict.fromkeys(row.zone for row in rows), max([period.until, *(row.time for row in rows)])
        )


def _numbers(count: ZoneCount | Count | None) -> dict[str, int]:
    return {kind: getattr(count, kind, 0) for kind in KINDS}
