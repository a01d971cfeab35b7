"""How much zones are used: their counts by period, and by hour and weekday. Gaps count for nothing."""

import bisect
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, Final, Literal

import numpy as np
from pydantic import Field
from sqlalchemy import select

from roomprint.operations.history import calendar_periods, people, periods
from roomprint.operations.history.calendar_periods import LENGTH_S, PeriodName
from roomprint.operations.history.periods import KINDS, MINUTES_KEPT_S, SUMS, Extent, resolution_s
from roomprint.operations.ingest.identities import DAY_S
from roomprint.operations.schema import Cursor, OptionalUnixTime, Output, UnixTime
from roomprint.operations.site import hours, recorded_zones
from roomprint.operations.site.settings import settings_of
from roomprint.operations.site.times import time_zone_of
from roomprint.operations.tracking.snapshots import People, rounded
from roomprint.science.data.fingerprints import Floats
from roomprint.storage.models import ListeningSpan, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError, TooLargeError

# A year of 60 zones by the quarter of an hour is two million.
MAX_ROWS: Final = 5_000_000
# A peak and its time share one integer, so that a single maximum finds the highest and, of those, the first.
_TIMES: Final = 2**38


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

    by: Literal["hour", "weekday", "both"] = "both"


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


def by_period(site: OpenSite, query: PeriodQuery) -> PeriodPage:
    """One page of the counts that a query asks for."""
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
    keys = [{"start": start, "end": end} for start, end in cuts]
    rows = _rows(site, query, zones, [(*span, label) for label, span in enumerate(cuts)], keys)
    following = cuts[-1][1] if cuts and cuts[-1][1] < until else None
    return PeriodPage.model_validate({"since": since, "until": until, "periods": rows, "next": following})


def by_hour_of_week(site: OpenSite, query: UtilisationQuery) -> Utilisation:
    """The counts that a query asks for, leaving out the time before history begins."""
    since, until = whole_minutes(site, query)
    zone, label_of, spans = time_zone_of(site), dict[tuple[int | None, int | None], int](), []
    for start, end in calendar_periods.cut(
        "hour", zone, max(since, periods.recorded(site)[0] or until), until
    ):
        local = datetime.fromtimestamp(start, zone)
        key = (
            None if query.by == "hour" else local.isoweekday(),
            None if query.by == "weekday" else local.hour,
        )
        spans.append((start, end, label_of.setdefault(key, len(label_of))))
    keys = [{"weekday": weekday, "hour": hour} for weekday, hour in label_of]
    rows = _rows(site, query, _zones(site, query, since, until), spans, keys)
    rows = sorted(
        (row for row in rows if row["seconds"]), key=lambda row: (row["weekday"] or 0, row["hour"] or 0)
    )
    return Utilisation.model_validate({"since": since, "until": until, "utilisation": rows})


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


def _rows(
    site: OpenSite,
    query: UseQuery,
    zones: list[str],
    spans: list[tuple[int, int, int]],
    keys: Sequence[dict[str, Any]],
) -> list[dict[str, Any]]:
    """The fields of `Use` for each label of the spans and each zone, after the label's own `keys`."""
    if query.open_only:
        spans = list(_while_open(site, spans))
    seconds = np.zeros(len(keys))
    for start, end, label in spans:
        seconds[label] += min(end, site.now) - start
    ids, capacity_of = recorded_zones.ids(site), {zone.name: zone.capacity for zone in site.all(StoredZone)}
    zone_ids, capacities = [ids.get(zone, 0) for zone in zones], [capacity_of.get(zone) for zone in zones]
    if is_total := query.total and query.zone is None:
        zone_ids.append(recorded_zones.together(site, zone_ids if query.group else ()) or 0)
    sums, peaks = _tally(site, spans, len(keys), zone_ids)
    listened_s = sums[0]
    means = np.divide(sums[1:], listened_s, out=np.full_like(sums[1:], np.nan), where=listened_s > 0)
    means, estimates = means[: len(SUMS) - 1], means[len(SUMS) - 1 :]
    names: Sequence[str | None] = zones
    if is_total:
        # The zones' peaks need not coincide, so only what was recorded of them together gives theirs.
        most_s = listened_s[:, :-1].max(axis=1, initial=0, keepdims=True)
        is_recorded = listened_s[:, -1:] >= 0.99 * most_s
        peaks = np.where(is_recorded, peaks[:, -1:], -1)
        kinds = np.where(most_s > 0, np.nansum(means[1:, :, :-1], axis=2, keepdims=True), np.nan)
        means = np.concatenate([np.where(is_recorded, means[:1, :, -1:], np.nan), kinds])
        estimates = estimates[..., :-1].sum(axis=2, keepdims=True) if zones else estimates
        listened_s = listened_s[:, :-1].sum(axis=1, keepdims=True) / max(len(zones), 1)
        set_today = [capacity_of[zone] for zone in zones if zone in capacity_of]
        names, capacities = [query.group], [sum(filter(None, set_today)) or None if all(set_today) else None]
    mean = means[1:].sum(axis=0)
    columns: dict[str, list[Any]] = {
        "zone": list(names) * len(keys),
        "seconds": np.repeat(seconds.round(1), len(names)).tolist(),
        "listened_s": _cells(np.minimum(listened_s, seconds[:, None]), 1),
        "mean": _cells(mean, 3),
        **{kind: _cells(values, 3) for kind, values in zip(("in_use", *KINDS), means, strict=True)},
        "peak": _cells(np.where(peaks < 0, np.nan, peaks // _TIMES), 0),
        "peak_time": _cells(np.where(peaks < _TIMES, np.nan, _TIMES - 1 - peaks % _TIMES), 0),
        **{name: _cells(values, 1) for name, values in zip(People.model_fields, estimates, strict=True)},
        "capacity": capacities * len(keys),
        "utilisation": _cells(mean / np.array(capacities, float), 4),
    }
    own = (key for key in keys for _ in names)
    return [
        dict(zip(columns, values, strict=True), **key)
        for key, *values in zip(own, *columns.values(), strict=True)
    ]


def _tally(
    site: OpenSite, spans: Sequence[tuple[int, int, int]], labels: int, zone_ids: list[int]
) -> tuple[Floats, Any]:
    """`SUMS` and then `People`, shape (sums, labels, zones); and peaks with their times or -1."""
    # The last column takes the zones that were not asked for.
    width = len(zone_ids) + 1
    column_of = np.full(max(zone_ids, default=0) + 2, width - 1)
    column_of[zone_ids] = np.arange(len(zone_ids))
    sums, peaks = np.zeros((len(SUMS), labels * width)), np.full(labels * width, -1, np.int64)
    models = {key: model for key, model in people.models(site).items() if key in zone_ids}
    estimates = np.full((len(People.model_fields), labels, width), np.nan)
    estimates[..., column_of[list(models)]] = 0
    first, last = periods.recorded(site)
    recorded = [(max(start, first), min(end, last), label) for start, end, label in spans]
    for tallies, label, start in periods.read(site, recorded):
        cells = label * width + column_of.take(tallies["zone_id"], mode="clip")
        for total, name in zip(sums, SUMS, strict=True):
            np.add.at(total, cells, tallies[name].astype(float))
        for rows, person_seconds in people.person_seconds(tallies, models):
            np.add.at(estimates.reshape(len(estimates), -1).T, cells[rows], person_seconds)
        np.maximum.at(
            peaks,
            cells,
            (tallies["peak"].astype(np.int64) + 1) * _TIMES - 1 - start - tallies["peak_after_s"],
        )
    totals = np.concatenate([sums.reshape(len(SUMS), labels, width), estimates])
    return totals[..., :-1], peaks.reshape(labels, width)[:, :-1]


def _while_open(site: OpenSite, spans: list[tuple[int, int, int]]) -> Iterator[tuple[int, int, int]]:
    """The parts of consecutive spans that are in the opening hours, to the nearest period kept."""

    def nearest(time: float) -> int:
        return round(time / (length_s := resolution_s(time, site.now))) * length_s

    opening_hours, starts = settings_of(site.row).opening_hours, [start for start, _, _ in spans]
    for opening in (
        hours.spans_within(opening_hours, time_zone_of(site), starts[0], spans[-1][1]) if spans else ()
    ):
        opens, closes = map(nearest, opening)
        for start, end, label in spans[
            max(bisect.bisect(starts, opens) - 1, 0) : bisect.bisect_left(starts, closes)
        ]:
            yield max(start, opens), min(end, closes), label


def _cells(values: Any, digits: int) -> list[float | None]:
    return rounded(values.ravel(), digits)
