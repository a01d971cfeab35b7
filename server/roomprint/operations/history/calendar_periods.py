"""Cutting a span into the minutes, hours, days, weeks or months of a site's own clock."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Final, Literal
from zoneinfo import ZoneInfo

import numpy as np

from roomprint.science.data.fingerprints import Ints

PeriodName = Literal["minute", "5min", "15min", "hour", "day", "week", "month", "span"]
# The usual length of each. A day has 23 or 25 hours when the clocks change.
LENGTH_S: Final[dict[PeriodName, int]] = {
    "minute": 60,
    "5min": 300,
    "15min": 900,
    "hour": 3_600,
    "day": 86_400,
    "week": 7 * 86_400,
    "month": 30 * 86_400,
    "span": 10**12,
}


def cut(period: PeriodName, zone: ZoneInfo, since: int, until: int) -> Iterator[tuple[int, int]]:
    """Each period's start and end in Unix seconds. The first and the last are cut to the span."""
    while since < until:
        end = until if period == "span" else min(_next_start(period, zone, since), until)
        yield since, end
        since = end


def hours_of_week(zone: ZoneInfo, since: int, until: int) -> Ints:
    """What `cut` gives for hours, with each one's number from Monday's midnight. Shape (hours, 3)."""
    hour_s, day_s, starts, numbers = LENGTH_S["hour"], LENGTH_S["day"], [], list[int]()
    while since < until:
        local, tomorrow = (datetime.fromtimestamp(time, zone) for time in (since, since + day_s))
        on_the_hour, number = since - 60 * local.minute - local.second, 24 * local.weekday() + local.hour
        # Unless the clocks change, the next 24 need no look at the time zone.
        count = 24 if local.utcoffset() == tomorrow.utcoffset() else 1
        following = range(on_the_hour + hour_s, min(on_the_hour + count * hour_s, until), hour_s)
        starts += [since, *following]
        numbers += range(number, number + 1 + len(following))
        since = on_the_hour + count * hour_s
    return np.array([starts, [*starts, until][1:], np.array(numbers) % (7 * 24)], np.int64).T


def _next_start(period: PeriodName, zone: ZoneInfo, time: int) -> int:
    local = datetime.fromtimestamp(time, zone)
    if (length_s := LENGTH_S[period]) <= LENGTH_S["hour"]:
        return time + length_s - (60 * local.minute + local.second) % length_s
    midnight = datetime(local.year, local.month, local.day, tzinfo=zone)
    if period == "month":
        return int((midnight.replace(day=1) + timedelta(days=32)).replace(day=1).timestamp())
    return int((midnight + timedelta(days=7 - local.weekday() if period == "week" else 1)).timestamp())
