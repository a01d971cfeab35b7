"""Times as people give them and read them: ISO 8601 or Unix seconds, in a site's time zone."""

import re
from datetime import datetime
from typing import Annotated, Final
from zoneinfo import ZoneInfo

from pydantic import PlainValidator, WithJsonSchema

from roomprint.operations.site.settings import settings_of
from roomprint.storage.store import OpenSite

# The year 5138. A larger number is a time in milliseconds.
_MAX_SECONDS: Final = 1e11
# An unescaped + in a web address arrives as a space.
_SPACE_FOR_PLUS: Final = re.compile(r"(?<=:\d\d) (?=\d\d(:?\d\d)?$)|(?<=\.\d{3}) |(?<=\.\d{6}) ")


def _moment(given: object) -> float | datetime:
    try:
        if isinstance(given, datetime) or (isinstance(given, str) and re.match(r"\d{4}-", given)):
            moment = datetime.fromisoformat(_SPACE_FOR_PLUS.sub("+", str(given).strip().upper()))
            if 1970 <= moment.year <= 5000:
                return moment
        elif isinstance(given, str | int | float) and 0 <= float(given) <= _MAX_SECONDS:
            return float(given)
    except (ValueError, OverflowError):
        pass
    raise ValueError("a time is Unix seconds or ISO 8601, such as 2027-03-15 or 2027-03-15T10:00+01:00")


# A time in a request. Pass it to `unix_time`, since one without an offset is in the site's time zone.
Moment = Annotated[
    float | datetime,
    PlainValidator(_moment),
    WithJsonSchema({"type": "string", "examples": ["2027-03-15T10:00:00+01:00", "2027-03-15", "1805101200"]}),
]


def time_zone_of(site: OpenSite) -> ZoneInfo:
    """The site's time zone."""
    return ZoneInfo(settings_of(site.row).time_zone)


def unix_time(moment: float | datetime, zone: ZoneInfo) -> float:
    """A `Moment` in Unix seconds."""
    return (
        moment.replace(tzinfo=moment.tzinfo or zone).timestamp() if isinstance(moment, datetime) else moment
    )


def iso_time(time: float, zone: ZoneInfo) -> str:
    """A Unix time in ISO 8601 with the zone's offset, to the second."""
    return datetime.fromtimestamp(round(time), zone).isoformat()
