import pytest

from roomprint.science.data.layout import MonitorZone, Placement, Zone
from roomprint.tables.layouts import read_zones
from roomprint.tables.monitors import read_monitors
from roomprint_shared.errors import BadInputError


def test_zones_are_corners_in_order_or_two_of_a_rectangle():
    zones = read_zones(b"zone,floor,x,y\n101,1,0,0\n101,1,4,3\nhall,1,0,3\nhall,1,4,3\nhall,1,0,6\n")
    assert zones == (
        Zone("101", "1", ((0, 0), (4, 0), (4, 3), (0, 3))),
        Zone("hall", "1", ((0, 3), (4, 3), (0, 6))),
    )


def test_monitors_take_the_surveys_spelling_and_a_spreadsheets_numbers():
    table = b"\xef\xbb\xbfY;X;Monitor\r\n2,5;1,25;Hall Pi\r\n"
    assert read_monitors(table, ["hall pi"]).monitors == (Placement("hall pi", "", 1.25, 2.5),)


def test_a_monitor_has_a_zone_a_position_both_or_neither(caplog):
    layout = read_monitors(b"monitor,zone,floor,x,y\na,007,1,,\nb,,1,2,3\nc,Hall,0,4,5\nd,hall,0,,\ne,,,,\n")
    assert layout.monitors == (Placement("b", "1", 2, 3), Placement("c", "0", 4, 5))
    assert layout.monitor_zones == (
        MonitorZone("a", "007", "1"),
        MonitorZone("c", "Hall", "0"),
        MonitorZone("d", "Hall", "0"),
    )
    assert "'e' has no zone and no position" in caplog.text


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"zone,x\na,1\n", "lacks 'y'"),
        (b"zone,x,y\na,1,1\n", "'a' is no polygon"),
        (b"zone,x,y\na,0,0\na,4,4\na,4,0\na,0,4\n", "'a' is no polygon"),
        (b"zone,x,y\na,0,0\na,,4\n", "row 2 .* needs a zone, an x and a y"),
    ],
)
def test_bad_zones_are_refused_with_the_cause(table, cause):
    with pytest.raises(BadInputError, match=cause):
        read_zones(table)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"monitor,x,y\na,1,1\nA,2,2\n", "more than one row"),
        (b"monitor,x,y\nb,1,1\n", "none of the survey's"),
        (b"monitor,x,y\na,1,\n", "row 1 .* both x and y"),
        (b"monitor,zone,x\na,hall,1\n", "needs a column"),
        (b"monitor,floor\na,1\n", "needs a column"),
        (b"monitor,zone\na,\n", "no monitor in the table"),
    ],
)
def test_bad_monitors_are_refused_with_the_cause(table, cause):
    with pytest.raises(BadInputError, match=cause):
        read_monitors(table, ["a"])
