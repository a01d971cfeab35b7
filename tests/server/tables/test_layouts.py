import pytest

from roomprint.science.data.layout import Placement, Zone
from roomprint.tables.layouts import read_placements, read_zones
from roomprint_shared.errors import BadInputError


def test_zones_are_corners_in_order_or_two_of_a_rectangle():
    zones = read_zones(b"zone,floor,x,y\n101,1,0,0\n101,1,4,3\nhall,1,0,3\nhall,1,4,3\nhall,1,0,6\n")
    assert zones == (
        Zone("101", "1", ((0, 0), (4, 0), (4, 3), (0, 3))),
        Zone("hall", "1", ((0, 3), (4, 3), (0, 6))),
    )


def test_monitors_take_the_surveys_spelling_and_a_spreadsheets_numbers():
    table = b"\xef\xbb\xbfY;X;Monitor\r\n2,5;1,25;Hall Pi\r\n"
    assert read_placements(table, ["hall pi"]) == (Placement("hall pi", "", 1.25, 2.5),)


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
    ("rows", "cause"), [(b"a,1,1\nA,2,2\n", "more than one position"), (b"b,1,1\n", "none of the survey's")]
)
def test_bad_monitors_are_refused_with_the_cause(rows, cause):
    with pytest.raises(BadInputError, match=cause):
        read_placements(b"monitor,x,y\n" + rows, ["a"])
