"""Asking for a part of history: which time, which zones, and which page of the rows."""

import heapq
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, Double, Integer, Select, bindparam, func, select
from sqlalchemy.orm import aliased

from roomprint.operations.schema import Cursor, ListQuery
from roomprint.operations.site import groups, recorded_zones
from roomprint.operations.site.times import Moment, time_zone_of, unix_time
from roomprint.storage.models import Count, Event, StoredStay, StoredZone
from roomprint.storage.models.history import block_of
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Name

Logged = TypeVar("Logged", Event, Count, StoredStay)


class Span(ListQuery):
    """Which part of a history. A time without an offset is in the site's time zone."""

    since: Moment | None = Field(None, description="From this time on: ISO 8601 or Unix seconds.")
    until: Moment | None = Field(None, description="Up to, and without, this time.")
    zone: Name | None = None
    group: Name | None = Field(None, description="Only the zones of this group or floor.")

    def times(self, site: OpenSite) -> tuple[float | None, float | None]:
        """`since` and `until` in Unix seconds."""
        zone = time_zone_of(site)
        since, until = (None if each is None else unix_time(each, zone) for each in (self.since, self.until))
        if since is not None and until is not None and until < since:
            raise BadInputError("the span ends before it begins")
        return since, until

    def zones(self, site: OpenSite) -> list[str] | None:
        """The zones that are asked for, or None for all. A deleted one can be, while history knows it."""
        if self.zone is not None and self.group is not None:
            raise BadInputError("give a zone or a group, and not both")
        if self.zone is not None:
            if self.zone not in recorded_zones.ids(site):
                site.named(StoredZone, self.zone)
            return [self.zone]
        return None if self.group is None else groups.zones_in(site, self.group)


class PagedSpan(Span):
    """A span of rows that are listed in the order in which they were written."""

    after: Cursor | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(1_000, ge=1, le=10_000)
    order: Literal["oldest", "newest"] = "oldest"

    def page_of(self, site: OpenSite, table: type[Logged], parts: Sequence[Sequence[Any]]) -> list[Logged]:
        """One page of the rows that meet all the conditions of any part. Each part should suit one index."""
        forwards, found = self.order == "oldest", list[int]()
        order = table.id if forwards else table.id.desc()
        beyond = [] if self.after is None else [table.id > self.after if forwards else table.id < self.after]
        for part in parts:
            found += site.db.scalars(select(table.id).where(*part, *beyond).order_by(order).limit(self.limit))
        ids = (heapq.nsmallest if forwards else heapq.nlargest)(self.limit, found)
        return list(site.db.scalars(select(table).where(table.id.in_(ids)).order_by(order)))


def within(site: OpenSite, time: Any, since: float | None, until: float | None) -> list[ColumnElement[bool]]:
    """Conditions for a time column to be in a span, with bounds on the id that keep a scan short."""
    conditions = []
    if since:
        conditions += [time >= since, time.class_.id >= (first_id(site, time, since) or 2**62)]
    if until is not None:
        conditions += [time < until, time.class_.id <= (last_id(site, time, until) or 0)]
    return conditions


def first_id(site: OpenSite, time: Any, since: float) -> int | None:
    """An id below which no row has a time from `since` on; None if no row has."""
    return _outermost_id(site, time, since, later=True)


def last_id(site: OpenSite, time: Any, until: float) -> int | None:
    """An id above which no row has a time before `until`; None if no row has."""
    return _outermost_id(site, time, until, later=False)


def _outermost_id(site: OpenSite, time: Any, edge: float, *, later: bool) -> int | None:
    query = _outermost_query(time.class_, time.key, later=later)
    found: int | None = site.db.scalar(query, {"site": site.row.id, "edge": edge})
    return found


@cache  # each read of history would otherwise build it again
def _outermost_query(table: Any, time_key: str, *, later: bool) -> Select[Any]:
    """Times do not rise with ids where the clock has gone back, so every block on that side is visited.

    The query hops from block to block along the index, and reads one row of each.
    """
    site = bindparam("site", type_=Integer)

    def next_row(beyond: Any) -> Any:
        row = aliased(table)
        block = block_of(getattr(row, time_key))
        order = (block, row.id) if later else (block.desc(), row.id.desc())
        rows = select(row.id).where(row.site_id == site, block > beyond if later else block < beyond)
        return rows.order_by(*order).limit(1).scalar_subquery()

    hops = select(next_row(block_of(bindparam("edge", type_=Double)) + (-1 if later else 1)).label("id"))
    visited = hops.cte(recursive=True)
    last = aliased(table)
    onward = select(next_row(block_of(getattr(last, time_key)))).select_from(visited)
    visited = visited.union_all(onward.join(last, last.id == visited.c.id))
    return select((func.min if later else func.max)(visited.c.id))
