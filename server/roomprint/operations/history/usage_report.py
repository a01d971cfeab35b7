"""Gathering history's answers into a report of any span."""

from pydantic import Field

from roomprint.operations.history import gaps, utilisation
from roomprint.operations.history.calendar_periods import LENGTH_S, PeriodName
from roomprint.operations.history.dwell import FlowQuery, SpanStays
from roomprint.operations.history.people import Models
from roomprint.operations.history.utilisation import UseQuery
from roomprint.operations.schema import Input
from roomprint.operations.site.settings import settings_of
from roomprint.operations.site.times import Moment, time_zone_of
from roomprint.report.usage import usage_page
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name

# The chart has the shortest of these periods that gives it no more bars than fit a printed page.
_PERIODS: tuple[PeriodName, ...] = ("15min", "hour", "day", "week", "month")
_MOST_BARS = 200


class ReportQuery(Input):
    """What a report is about. By default it is the whole site in the last seven days."""

    since: Moment | None = Field(None, description="ISO 8601 or Unix seconds.")
    until: Moment | None = None
    zone: Name | None = None
    group: Name | None = Field(None, description="Only the zones of this group or floor.")
    open_only: bool = Field(False, description="Only within the site's opening hours.")


def html(site: OpenSite, query: ReportQuery, models: Models) -> str:
    """The report, as a page that needs no other file."""
    since, until = utilisation.whole_minutes(site, FlowQuery(**dict(query)))
    asked = dict(query) | {"since": since, "until": until}
    period = next((each for each in _PERIODS if until - since <= _MOST_BARS * LENGTH_S[each]), _PERIODS[-1])
    zones, periods, week = utilisation.overview(site, UseQuery(**asked), period, models)
    stays = SpanStays(site, FlowQuery(**asked))
    return usage_page(
        time_zone_of(site),
        site=site.row.name,
        subject=query.zone or query.group,
        opening_hours=settings_of(site.row).opening_hours if query.open_only else None,
        since=since,
        until=until,
        made=site.now,
        period=period,
        zones=zones,
        periods=periods,
        week=week,
        dwell=stays.dwell("zone").rows(),
        devices=stays.dwell("device"),
        flows=stays.flows(),
        gaps=gaps.between(site, [each.zone or "" for each in zones], since, min(until, site.now)),
    )
