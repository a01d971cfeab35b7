"""Gaps: the spans in which a zone was not listened to, because its monitors or the server were down."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from pydantic import Field
from sqlalchemy import select

from roomprint.operations.history.periods import Extent
from roomprint.operations.schema import Output, UnixTime
from roomprint.operations.site import recorded_zones
from roomprint.storage.models import ListeningSpan, Period, StoredZone
from roomprint.storage.store import OpenSite

# Counts are written each minute. If none has been for this long, nothing is counting.
COUNTING_STOPPED_S: Final = 90.0


class Gap(Output):
    """A span in which nothing is known of a zone, cut to the span that was asked for."""

    zone: str
    start: UnixTime
    end: UnixTime
    seconds: float


class Gaps(Output):
    """The gaps of a span, the earliest first. Times are Unix seconds."""

    since: float
    until: float = Field(description="At most the present.")
    gaps: list[Gap]


def listed(site: OpenSite, query: Extent) -> Gaps:
    """The gaps of the zones that a query asks for, or of all that the site has now."""
    since, until = query.extent(site)
    until = max(since, min(until, site.now))
    zones = query.zones(site) or [zone.name for zone in site.all(StoredZone)]
    return Gaps(since=since, until=until, gaps=between(site, zones, since, until))


def between(site: OpenSite, zones: Iterable[str], since: float, until: float) -> list[Gap]:
    """These zones' gaps in a span of Unix seconds, the earliest first."""
    counted = site.db.scalar(
        site.select(Period).with_only_columns(Period.until).order_by(Period.id.desc()).limit(1)
    )
    open_until = site.now if site.now - (counted or 0) < COUNTING_STOPPED_S else counted or 0
    listened = defaultdict(list)
    columns = select(ListeningSpan.zone_id, ListeningSpan.start, ListeningSpan.end)
    for reaches in (ListeningSpan.end > since, ListeningSpan.end.is_(None)):
        for zone_id, start, end in site.db.execute(
            columns.where(ListeningSpan.site_id == site.row.id, reaches, ListeningSpan.start < until)
        ):
            listened[zone_id].append((start, end or open_until))
    ids, gaps = recorded_zones.ids(site), []
    for zone in zones:
        known_until = since
        for start, end in (*sorted(listened[ids.get(zone, 0)]), (until, until)):
            if start > known_until:
                gaps.append(
                    Gap(zone=zone, start=known_until, end=start, seconds=round(start - known_until, 3))
                )
            known_until = max(known_until, end)
    return sorted(gaps, key=lambda gap: (gap.start, gap.zone))
