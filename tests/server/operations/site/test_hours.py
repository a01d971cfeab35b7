from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import TypeAdapter, ValidationError

from roomprint.operations.site.hours import TimeZone, WeeklyHours, is_within, spans_within

PRAGUE = ZoneInfo("Europe/Prague")
MONDAY = datetime(2027, 1, 4, tzinfo=PRAGUE).timestamp()


@pytest.mark.parametrize(
    ("hours", "in_a_week"),
    [
        ("Mon-Fri 08:00-18:00; Sat 09:00-13:00", 54),
        ("mo - fr 8-12, 13:30\N{EN DASH}17", 37.5),
        ("Saturday, Sunday", 48),
        ("22:00-06:00", 56),
        ("Fri-Mon 00:00-24:00\nMon 10:00-11:00", 96),
        (None, 168),
    ],
)
def test_hours_are_read_as_people_write_them(hours, in_a_week):
    spans = spans_within(hours, PRAGUE, MONDAY, MONDAY + 7 * 86_400)
    assert sum(end - start for start, end in spans) == 3_600 * in_a_week


def test_hours_include_their_start_and_not_their_end():
    assert [is_within("Mon 8-9", PRAGUE, MONDAY + 3_600 * hour) for hour in (7.99, 8, 9)] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "hours", ["", "weekdays", "Mon 9-5", "Mon 25:00-26:00", "Mon 9am-5pm", "8:00", "T 8-9", ","]
)
def test_unclear_hours_are_refused(hours):
    with pytest.raises(ValidationError, match="24-hour clock"):
        TypeAdapter(WeeklyHours).validate_python(hours)


@pytest.mark.parametrize("name", ["Prague", "../etc/passwd", "localtime", "+01:00"])
def test_an_unknown_time_zone_is_refused(name):
    with pytest.raises(ValidationError, match="Europe/Prague"):
        TypeAdapter(TimeZone).validate_python(name)


def test_a_merged_zone_has_its_parts_capacity_and_groups(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/zones/a", {"capacity": 2, "groups": ["ward"], "floor": "first"})
    harness.call("PUT", "/zones/b", {"capacity": 3, "groups": ["wing", "ward"]})
    assert [tuple(group.values()) for group in harness.get("/groups")["groups"]] == [
        ("first", ["a"]),
        ("ward", ["a", "b"]),
        ("wing", ["b"]),
    ]
    merged = harness.call("POST", "/zones/c/merge", {"zones": ["a", "b"]})
    assert (merged["capacity"], merged["groups"]) == (5, ["ward", "wing"])
