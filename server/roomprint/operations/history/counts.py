"""Occupancy over time. Once a minute, the counts that have changed are written down."""

from typing import Final

from pydantic import computed_field
from sqlalchemy import func, select

from roomprint.operations.history.events import Span
from roomprint.operations.schema import Output, next_cursor
from roomprint.operations.tracking.snapshots import Occupancy, ZoneCount
from roomprint.storage.models import Count
from roomprint.storage.store import OpenSite

# Fine enough for a day's chart, and a busy zone takes under 600,000 rows in 400 days.
SPACING_S: Final = 60.0


class CountInfo(Output):
    """A zone's count from `time` until its next one."""

    time: float
    zone: str
    enrolled: int
    stable: int
    randomised: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def devices(self) -> int:
        """The three kinds together."""
        return self.enrolled + self.stable + self.randomised


class CountPage(Output):
    """One page of the occupancy history."""

    before: list[CountInfo]  # on the first page, each zone's count as the span began
    counts: list[CountInfo]
    next: int | None


def page(site: OpenSite, span: Span) -> CountPage:
    """The counts stored in a span."""
    rows = span.rows(site, Count)
    before = latest(site, span.since).values() if span.after is None else ()
    return CountPage(
        before=[count for count in before if span.zone in (None, count.zone)],
        counts=[CountInfo.model_validate(row) for row in rows],
        next=next_cursor(rows, span.limit),
    )


def latest(site: OpenSite, before: float) -> dict[str, CountInfo]:
    """Each zone's last count before a Unix time."""
    ids = (
        select(func.max(Count.id))
        .where(Count.site_id == site.row.id, Count.time < before)
        .group_by(Count.zone)
    )
    return {row.zone: CountInfo.model_validate(row) for row in site.all(Count, Count.id.in_(ids))}


def due(occupancy: Occupancy, written: dict[str, CountInfo], now: float) -> list[CountInfo]:
    """The changed counts, at most once a minute. All are given together, so that zones always add up."""
    if any(0 <= now - count.time < SPACING_S for count in written.values()):
        return []
    counts = {zone.zone: zone for zone in occupancy.zones}
    changed = (
        zone
        for zone in sorted({*counts, *written})
        if _numbers(counts.get(zone)) != _numbers(written.get(zone))
    )
    return [CountInfo(time=now, zone=zone, **_numbers(counts.get(zone))) for zone in changed]


def record(site: OpenSite, counts: list[CountInfo]) -> None:
    """Store counts that `due` gave."""
    site.db.add_all(Count(site_id=site.row.id, **count.model_dump(exclude={"devices"})) for count in counts)


def _numbers(count: ZoneCount | CountInfo | None) -> dict[str, int]:
    return {kind: getattr(count, kind, 0) for kind in ("enrolled", "stable", "randomised")}
