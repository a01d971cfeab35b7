"""A site's time zone, and hours that repeat each week in it, such as its opening hours."""

import re
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Annotated, Final, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

WEEKDAYS: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY_MINUTES: Final = 24 * 60
_EXAMPLE: Final = "Mon-Fri 08:00-18:00; Sat 09:00-13:00"
_RULE: Final = re.compile(r"(?P<days>[a-z][a-z,\- ]*)?(?P<times>[\d:,\- ]*)")
_TIMES: Final = re.compile(r"(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?")


class _Opening(NamedTuple):
    weekday: int  # Monday is 0
    start: int  # minutes after that day's midnight
    end: int  # more than a day's, if it ends on the next day


@cache
def _time_zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _known_time_zone(name: str) -> str:
    if (known := _time_zones().get(name.strip().lower())) is None:
        raise ValueError("that time zone is not known; give a name such as Europe/Prague or UTC")
    return known


def _readable(hours: str) -> str:
    _openings(hours)
    return hours.strip()


TimeZone = Annotated[str, Field(max_length=64), AfterValidator(_known_time_zone)]
WeeklyHours = Annotated[str, Field(max_length=1_000, examples=[_EXAMPLE]), AfterValidator(_readable)]


def spans_within(hours: str | None, zone: ZoneInfo, since: float, until: float) -> list[tuple[float, float]]:
    """The parts of a span that are within `WeeklyHours`, in order, as Unix seconds. None is always."""
    if hours is None:
        return [(since, until)] if since < until else []
    first, last = (datetime.fromtimestamp(moment, zone).toordinal() for moment in (since, until))
    spans: list[tuple[float, float]] = []
    for day in map(date.fromordinal, range(first - 1, last + 1)):
        midnight = datetime.combine(day, time(), zone)
        for _, *minutes in (each for each in _openings(hours) if each.weekday == day.weekday()):
            # Adding to a zoned time moves the local clock, so 08:00 is 08:00 on the day that clocks change.
            start, end = ((midnight + timedelta(minutes=each)).timestamp() for each in minutes)
            start, end = max(start, since), min(end, until)
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            elif start < end:
                spans.append((start, end))
    return spans


def is_within(hours: str | None, zone: ZoneInfo, moment: float) -> bool:
    """Whether a Unix time is within `WeeklyHours`. None is always."""
    return bool(spans_within(hours, zone, moment, moment + 0.001))


@lru_cache(maxsize=256)
def _openings(hours: str) -> list[_Opening]:
    """A rule without days is for every day, and one without times for the whole day."""
    openings = []
    text = re.sub(r"\s*[-\N{EN DASH}]\s*", "-", hours.lower())
    for rule in filter(None, (" ".join(part.split()) for part in re.split("[;\n]", text))):
        if (parts := _RULE.fullmatch(rule)) is None:
            raise _unreadable()
        days = [day for item in _items(parts["days"] or "mon-sun") for day in _days(item)]
        times = [_minutes(item) for item in _items(parts["times"] or "0-24")]
        if not (days and times):
            raise _unreadable()
        openings += [_Opening(day, *span) for day in days for span in times]
    if not openings:
        raise _unreadable()
    return sorted(openings)


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _days(item: str) -> list[int]:
    numbers = [
        next((n for n, day in enumerate(WEEKDAYS) if len(word) > 1 and day.lower().startswith(word)), -1)
        for word in item.split("-")
    ]
    if len(numbers) > 2 or -1 in numbers:
        raise _unreadable()
    return [(numbers[0] + step) % 7 for step in range((numbers[-1] - numbers[0]) % 7 + 1)]


def _minutes(item: str) -> tuple[int, int]:
    if (found := _TIMES.fullmatch(item)) is None:
        raise _unreadable()
    start, end = (60 * int(found[hour]) + int(found[hour + 1] or 0) for hour in (1, 3))
    if start >= _DAY_MINUTES or end > _DAY_MINUTES:
        raise _unreadable()
    if end < start and not (found[2] and found[4]):
        raise ValueError("hours use the 24-hour clock, as in 09:00-17:00, or 22:00-06:00 for a night")
    return start, end if end > start else end + _DAY_MINUTES


def _unreadable() -> ValueError:
    return ValueError(f"hours are days and then times on the 24-hour clock, such as {_EXAMPLE}")
