"""How much zones are used: their counts by period, and by hour and weekday. Gaps count for nothing."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Final, Literal, NamedTuple

import numpy as np
from pydantic import Field
from sqlalchemy import select

from roomprint.operations.history import calendar_periods, periods, tallying
from roomprint.operations.history.calendar_periods import LENGTH_S, PeriodName
from roomprint.operations.history.people import Models
from roomprint.operations.history.periods import KINDS, MINUTES_KEPT_S, Extent, resolution_s
from roomprint.operations.history.tables import AnswerTable, Column, floats, integers
from roomprint.operations.history.tallying import Totals
from roomprint.operations.ingest.identities import DAY_S
from roomprint.operations.schema import Cursor, OptionalUnixTime, Output, UnixTime
from roomprint.operations.site import hours, recorded_zones
from roomprint.operations.site.settings import settings_of
from roomprint.operations.site.times import time_zone_of
from roomprint.operations.tracking.snapshots import People
from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.storage.models import ListeningSpan, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError, TooLargeError

# A year of 60 zones by the quarter of an hour is two million.
MAX_ROWS: Final = 5_000_000

Folding = Literal["hour", "weekday", "both"]


class UseQuery(Extent):
    """Which counts to add up."""

    open_only: bool = Field(False, description="Only within the site's opening hours.")
    total: bool = Field(False, description="The zones together, and not each by itself.")


class PeriodQuery(UseQuery):
    """The counts of a span, in periods of the site's own clock."""

    period: PeriodName = Field("hour", description="`span` is all of it as one. Weeks begin on Monday.")
    after: Cursor | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(25_000, ge=1, le=100_000, description="Rows. A page has whole periods.")


class UtilisationQuery(UseQuery):
    """The counts of a span, folded into one week."""

    by: Folding = "both"


class _Period(Output):
    start: UnixTime
    end: UnixTime


class _HourOfWeek(Output):
    weekday: int | None = Field(description="1 is Monday.")
    hour: int | None = Field(description="From 0 to 23, in the site's time zone.")


class Use(Output):
    """A zone's counts over some time. They are of devices, and null if it was never listened to."""

    zone: str | None = Field(description="Of a total: the group, or null for the whole site.")
    seconds: float = Field(description="The time that this is about.")
    listened_s: float = Field(description="The part that the counts cover. Of a total: the zones' average.")
    mean: float | None = Field(description="The next three together. Of a total: the sum of the zones'.")
    enrolled: float | None
    stable: float | None
    randomised: float | None
    peak: int | None = Field(description="The most at any one second. Null for a group that is newer.")
    peak_time: OptionalUnixTime
    in_use: float | None = Field(description="The share of the time with a device in it, from 0 to 1.")
    capacity: int | None = Field(description="As it is set today.")
    utilisation: float | None = Field(description="The mean divided by the capacity.")


class PeriodUse(People, Use, _Period):
    """A zone's counts in one period."""


class HourlyUse(People, Use, _HourOfWeek):
    """A zone's counts at one hour of the day, on one weekday, or both."""


class PeriodPage(Output):
    """Every zone in every period, the earliest first."""

    since: float = Field(description="The span that was used: whole minutes, and not beyond the present.")
    until: float
    periods: list[PeriodUse]
    next: int | None


class Utilisation(Output):
    """Every zone at every hour or on every weekday that the span has."""

    since: float = Field(description="The span that was used: whole minutes, and not beyond the present.")
    until: float
    utilisation: list[HourlyUse]


class Overview(NamedTuple):
    """A span's counts in the three ways that a report shows them."""

    zones: list[PeriodUse]  # each, over all of the span
    periods: list[PeriodUse]  # these two are of the zones together
    week: list[HourlyUse]


class _Division(NamedTuple):
    """A way to divide a span. The parts that have the same label are added up into the same rows."""

    parts: Ints  # (parts, 3): the start, end and label of each, in order
    keys: dict[str, Column]  # the fields that say what each label is
    total: bool


def by_period(site: OpenSite, query: PeriodQuery, models: Models) -> AnswerTable[PeriodUse]:
    """One `PeriodPage` of the counts that a query asks for."""
    since, until = whole_minutes(site, query)
    zones = _zones(site, query, since, until)
    each = 1 if query.total else max(len(zones), 1)
    if LENGTH_S[query.period] < resolution_s(since, site.now):
        raise BadInputError(f"minutes are kept for {MINUTES_KEPT_S / DAY_S:.0f} days; choose a longer period")
    if each * (until - since) / LENGTH_S[query.period] > MAX_ROWS:
        raise TooLargeError(f"that is over {MAX_ROWS:,} rows; choose a longer period or a shorter span")
    first = max(since, (query.after or 0) // 60 * 60)
    # A total has few rows, and still reads every zone.
    count = max(1, min(query.limit // each, 20 * query.limit // max(len(zones), 1)))
    cuts = list(islice(calendar_periods.cut(query.period, time_zone_of(site), first, until), count))
    (columns,) = _counted(site, query, zones, models, [_into_periods(site, query, cuts, query.total)])
    following = cuts[-1][1] if cuts and cuts[-1][1] < until else None
    return AnswerTable(PeriodUse, columns, {"since": float(since), "until": float(until), "next": following})


def by_hour_of_week(site: OpenSite, query: UtilisationQuery, models: Models) -> AnswerTable[HourlyUse]:
    """The `Utilisation` that a query asks for, leaving out the time before history begins."""
    since, until = whole_minutes(site, query)
    division = _into_week(site, query, since, until, query.by, query.total)
    (columns,) = _counted(site, query, _zones(site, query, since, until), models, [division])
    return AnswerTable(HourlyUse, columns, {"since": float(since), "until": float(until)})


def overview(site: OpenSite, query: UseQuery, period: PeriodName, models: Models) -> Overview:
    """All from one reading of the counts."""
    (since, until), time_zone = whole_minutes(site, query), time_zone_of(site)
    divisions = [
        _into_periods(site, query, list(calendar_periods.cut("span", time_zone, since, until)), False),
        _into_periods(site, query, list(calendar_periods.cut(period, time_zone, since, until)), True),
        _into_week(site, query, since, until, "both", True),
    ]
    zones, in_turn, week = _counted(site, query, _zones(site, query, since, until), models, divisions)
    return Overview(
        AnswerTable(PeriodUse, zones, {}).rows(),
        AnswerTable(PeriodUse, in_turn, {}).rows(),
        AnswerTable(HourlyUse, week, {}).rows(),
    )


def whole_minutes(site: OpenSite, query: Extent) -> tuple[int, int]:
    """A query's span, up to the present, widened to the shortest periods that are kept of it."""
    since, until = query.extent(site)
    until = min(until, site.now)
    first, last = resolution_s(since, site.now), resolution_s(until, site.now)
    start = int(since // first) * first
    return start, math.ceil(until / last) * last if until > since else start


def _zones(site: OpenSite, query: UseQuery, since: float, until: float) -> list[str]:
    """Those asked for; or else today's, and the former ones that were listened to in the span."""
    if (asked := query.zones(site)) is not None:
        return asked
    today = {zone.name for zone in site.all(StoredZone)}
    former = {number: name for name, number in recorded_zones.ids(site).items() if name not in today}
    in_span = (
        ListeningSpan.site_id == site.row.id,
        ListeningSpan.end.is_(None) | (ListeningSpan.end > since),
        ListeningSpan.start < until,
    )
    listened = select(ListeningSpan.zone_id).where(*in_span, ListeningSpan.zone_id.in_(former)).distinct()
    return sorted(today | {former[number] for number in (site.db.scalars(listened) if former else ())})


def _into_periods(site: OpenSite, query: UseQuery, cuts: Sequence[tuple[int, int]], total: bool) -> _Division:
    start, end = np.array(cuts, np.int64).reshape(-1, 2).T
    parts = np.column_stack([start, end, np.arange(len(cuts))])
    return _Division(
        _while_open(site, parts) if query.open_only else parts,
        {"start": floats(start), "end": floats(end)},
        total,
    )


def _into_week(
    site: OpenSite, query: UseQuery, since: int, until: int, by: Folding, total: bool
) -> _Division:
    first = max(since, periods.recorded(site)[0] or until)
    parts = calendar_periods.hours_of_week(time_zone_of(site), first, until)
    if query.open_only:
        parts = _while_open(site, parts)
    parts = parts[parts[:, 0] < site.now]
    weekday, hour = np.divmod(parts[:, 2], 24)
    found, parts[:, 2] = np.unique(
        24 * weekday * (by != "hour") + hour * (by != "weekday"), return_inverse=True
    )
    unused = np.full(len(found), np.nan)
    keys = {
        "weekday": integers(unused if by == "hour" else found // 24 + 1),
        "hour": integers(unused if by == "weekday" else found % 24),
    }
    return _Division(parts, keys, total)


def _while_open(site: OpenSite, parts: Ints) -> Ints:
    """What the opening hours, to the nearest period kept, leave of consecutive parts."""
    if not len(parts):
        return parts
    since, until = int(parts[0, 0]), int(parts[-1, 1])
    openings = hours.spans_within(settings_of(site.row).opening_hours, time_zone_of(site), since, until)
    nearest = [
        round(time / (length_s := resolution_s(time, site.now))) * length_s
        for span in openings
        for time in span
    ]
    changes = np.maximum.accumulate(np.array(nearest, np.int64)).clip(since, until)
    edges = np.union1d(np.append(parts[:, 0], until), changes)
    labels = parts[np.searchsorted(parts[:, 0], edges[:-1], "right") - 1, 2]
    is_open = np.searchsorted(changes, edges[:-1], "right") % 2 == 1
    return np.column_stack([edges[:-1], edges[1:], labels]).compress(is_open, axis=0)


def _counted(
    site: OpenSite, query: UseQuery, zones: list[str], models: Models, divisions: Sequence[_Division]
) -> list[dict[str, Column]]:
    """For each division, its keys and the fields of `Use` and `People`, with rows for each label in turn."""
    ids, capacity_of = recorded_zones.ids(site), {zone.name: zone.capacity for zone in site.all(StoredZone)}
    zone_ids = [ids.get(zone, 0) for zone in zones]
    together = (recorded_zones.together(site, zone_ids if query.group else ()) or 0) if zones else 0
    labelled = [(each.parts, len(next(iter(each.keys.values())).indices)) for each in divisions]
    tallied = tallying.add_up(site, labelled, [*zone_ids, together], [*map(models.get, zones), None])
    answers = []
    for (parts, keys, total), totals in zip(divisions, tallied, strict=True):
        names: Sequence[str | None] = zones
        capacities, figures = [capacity_of.get(zone) for zone in zones], _figures(totals)
        if total and query.zone is None:
            set_today = [capacity_of[zone] for zone in zones if zone in capacity_of]
            capacities = [sum(filter(None, set_today)) or None if all(set_today) else None]
            names, figures = [query.group], _of_all(figures)
        else:
            figures = {name: values[:, :-1] for name, values in figures.items()}
        labels = len(totals.sums)
        label, zone = np.indices((labels, len(names))).reshape(2, -1)
        seconds = np.bincount(parts[:, 2], (np.minimum(parts[:, 1], site.now) - parts[:, 0]).clip(0), labels)
        mean = np.sum([figures[kind] for kind in KINDS], axis=0)
        answers.append(
            {
                **{name: Column(values, indices[label]) for name, (values, indices) in keys.items()},
                "zone": Column(names, zone),
                "seconds": floats(seconds[label], 1),
                "listened_s": floats(np.minimum(figures["listened_s"], seconds[:, None]), 1),
                "mean": floats(mean, 3),
                **{name: floats(figures[name], 3) for name in ("in_use", *KINDS)},
                "peak": integers(figures["peak"]),
                "peak_time": floats(figures["peak_time"]),
                **{name: floats(figures[name], 1) for name in People.model_fields},
                "capacity": Column(capacities, zone),
                "utilisation": floats(mean / np.array(capacities, float), 4),
            }
        )
    return answers


def _figures(totals: Totals) -> dict[str, Floats]:
    """Each has the shape (labels, zones), and is NaN where it is not known."""
    sums = totals.sums.swapaxes(0, 1)
    means = sums[1:] / np.where(sums[0] > 0, sums[0], np.nan)
    peak, peak_time = totals.peaks_and_times()
    named = dict(zip(("in_use", *KINDS, *People.model_fields), means, strict=True))
    return named | {"listened_s": sums[0], "peak": peak, "peak_time": peak_time}


def _of_all(figures: dict[str, Floats]) -> dict[str, Floats]:
    """One column from those of the zones, and the last, which is what was recorded of them together."""
    own = {name: values[:, :-1] for name, values in figures.items()}
    most_s, zones = own["listened_s"].max(axis=1, initial=0), own["listened_s"].shape[1]
    # The zones' peaks need not coincide, so only what was recorded of them together gives theirs.
    is_recorded = figures["listened_s"][:, -1] >= 0.99 * most_s
    total = {
        **{
            name: np.where(is_recorded, figures[name][:, -1], np.nan)
            for name in ("in_use", "peak", "peak_time")
        },
        **{kind: np.where(most_s > 0, np.nansum(own[kind], axis=1), np.nan) for kind in KINDS},
        **{name: np.where(most_s > 0, own[name].sum(axis=1), np.nan) for name in People.model_fields},
        "listened_s": own["listened_s"].sum(axis=1) / max(zones, 1),
    }
    return {name: values[:, None] for name, values in total.items()}
