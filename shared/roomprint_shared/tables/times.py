"""Times in any spelling that is not ambiguous, as Unix seconds. One without a zone is in UTC."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Final

from dateutil import parser

from roomprint_shared.tables.numbers import is_missing, number, plain

# Hours east of UTC. Abbreviations that name several zones, such as CST, IST and BST, are left out.
_ZONES: Final = {
    "UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
    "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
# 1e11 is the year 5138 in seconds and 1973 in milliseconds, so a number's size tells its unit.
MAX_SECONDS: Final = 1e11
# The years 2000 to 2063, as a spreadsheet counts days.
_SERIAL_DAYS = re.compile(r"(3[6-9]|[45]\d)\d{3}([.,]\d+)?")
_PART_DAY = re.compile(r"[.,]\d{5}")
# A column with more different values than a year has days, and no time of day, counts seconds.
_MOST_DAYS: Final = 366
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{6})?")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)[日.]?")
_YEAR_LAST = re.compile(r"(?<![\d:.])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_DOTTED_CLOCK = re.compile(r"(?<=\d\d[ T])(\d\d?)\.(\d\d)(?:\.(\d\d))?")
# dateutil reads GMT+1 as POSIX does, an hour west. People and browsers mean an hour east.
_BEFORE_OFFSET = re.compile(r"(UTC|GMT) ?(?=[-+]\d)| \(.*\)$")


def time_parser(cells: Sequence[str]) -> Callable[[str], float]:
    """Reads these cells as times, NaN where empty. One 15/03/2024 among them settles what 04/03/2024 is."""
    if _may_be_days(cells):
        return _refuse_days
    day_first = set()
    for cell in cells:
        if not _is_decimal(cell) and (date := _YEAR_LAST.search(plain(cell))):
            first, second = int(date[1]), int(date[3])
            if max(first, second) > 12:
                day_first.add(first > 12)
    order = day_first.pop() if len(day_first) == 1 else None
    return lambda cell: _seconds(cell, order)


def _may_be_days(cells: Sequence[str]) -> bool:
    if not all(_SERIAL_DAYS.fullmatch(text) or is_missing(text) for text in map(plain, cells)):
        return False
    return len(set(cells)) <= _MOST_DAYS or any(map(_PART_DAY.search, cells))


def _refuse_days(cell: str) -> float:
    if is_missing(plain(cell)):
        return math.nan
    raise ValueError(
        "may be seconds or a spreadsheet's count of days; format the column as dates, or use Unix seconds"
    )


def _is_decimal(cell: str) -> bool:
    return cell.isascii() and cell.replace(".", "", 1).isdigit()


def _seconds(cell: str, day_first: bool | None) -> float:
    text = cell if _is_decimal(cell) else plain(cell, "s")
    if is_missing(text):
        return math.nan
    if compact := _COMPACT.fullmatch(text):
        return _date(f"{compact[1]}T{compact[2] or '00'}", day_first)
    try:
        value = float(text) if _is_decimal(text) else number(text)
    except ValueError:
        return _date(text.upper(), day_first)
    if "e" in text and value > 1e9 and len(text.partition("e")[0]) <= 7:
        raise ValueError("has been rounded by a spreadsheet; format the column as whole numbers")
    for per_second in (1, 1e3, 1e6, 1e9):
        if 0 <= value / per_second < MAX_SECONDS:
            return value / per_second
    raise ValueError("is not a possible time")


def _date(text: str, day_first: bool | None) -> float:
    if date := _YEAR_FIRST.search(text):
        text = text.replace(date[0], f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}")
    elif date := _YEAR_LAST.search(text):
        text = text.replace(date[0], _iso_date(date, day_first))
    text = _DOTTED_CLOCK.sub(lambda clock: f"{clock[1]}:{clock[2]}:{clock[3] or '00'}", text)
    try:
        moment = _moment(_BEFORE_OFFSET.sub("", text))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except LookupError as error:
        raise ValueError(f"has the time zone {error}, which is unclear; use an offset like +01:00") from None
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date and time; use Unix seconds or 2024-03-15T10:00:00Z") from None


def _iso_date(date: re.Match[str], day_first: bool | None) -> str:
    first, second, year = int(date[1]), int(date[3]), int(date[4])
    if first == second or max(first, second) > 12:
        day_first = first > 12
    elif day_first is None and date[2] == ".":  # nobody puts the month first between dots
        day_first = True
    elif day_first is None:
        raise ValueError("may have the day or the month first; write it like 2024-03-15")
    day, month = (first, second) if day_first else (second, first)
    return f"{year + 2000 if year < 100 else year}-{month:02}-{day:02}"


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # dateutil takes whatever is missing from its default, so two defaults show whether anything was.
        defaults = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        one, other = (parser.parse(text, default=default, tzinfos=_offset_s) for default in defaults)
        if one != other:
            raise
        return one


def _offset_s(zone: str | None, offset_s: int | None) -> int:
    return offset_s if offset_s is not None else _ZONES[zone or "UTC"] * 3600
