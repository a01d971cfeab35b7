"""A report on how a site's zones were used, as one page. Its charts are HTML, so it needs no matplotlib."""

import calendar
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from roomprint.report.writing import page_text
from roomprint_shared.durations import roughly


def usage_page(zone: ZoneInfo, *, gaps: Sequence[Any], week: Sequence[Any], **answers: Any) -> str:
    """The page, from history's answers as the REST API gives them. Times are shown in `zone`."""
    zones_of = defaultdict(list)  # an outage's gaps begin and end together
    for gap in gaps:
        zones_of[round(gap.start), round(gap.end)].append(gap.zone)
    return page_text(
        "usage.html",
        **answers,
        time_zone=zone.key,
        when=lambda time: f"{datetime.fromtimestamp(time, zone):%a %d %b %Y, %H:%M}",
        duration=roughly,
        weekdays=list(calendar.day_abbr),
        week={(each.weekday, each.hour): each for each in week},
        outages=sorted(
            ((end - start, start, end, names) for (start, end), names in zones_of.items()), reverse=True
        ),
    )
