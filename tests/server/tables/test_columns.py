"""Which columns are monitors' or labels, and which numbers mean "not heard"."""

import numpy as np
import pytest

from roomprint.science.data.fingerprints import NOT_HEARD
from roomprint.tables import parse_survey, read_queries, read_readings, read_survey
from roomprint.tables.layouts import read_zones
from roomprint_shared.errors import BadInputError


def with_column(heading, first="", second=""):
    return f"zone,a,{heading}\nhall,-50,{first}\nden,-60,{second}\n".encode()


@pytest.mark.parametrize("heading", ["location", "Room", "room_name", "Zone ID", "area", "label"])
@pytest.mark.parametrize("zones", [["hall", "den"], ["100", "101"]])
def test_other_headings_name_the_zone(heading, zones):
    survey, warnings = parse_survey(f"a,{heading}\n-50,{zones[0]}\n-60,{zones[1]}\n".encode())
    assert (survey.monitors, survey.zone.tolist()) == (("a",), zones)
    assert warnings == [f"read the column {heading!r} as 'zone'"]


def test_the_best_heading_names_the_zone():
    assert read_survey(b"location,room,a\np7,den,-50\n").zone.tolist() == ["den"]
    assert read_survey(b"room,zone,a\nden,east,-50\n").zone.tolist() == ["east"]


def test_a_monitor_may_be_called_room():
    survey = read_survey(b"x,y,a,room\n" + b"1,2,-50,\n" * 50 + b"1,2,-50,-60\n")
    assert (survey.monitors, survey.distinct("zone")) == (("a", "room"), [])


def test_other_tables_take_other_headings_too():
    readings = read_readings(b"Timestamp,Scanner,MAC,Signal (dBm)\n5,pi,tag,-50\n")
    assert (readings.time[0], readings.monitor[0], readings.device[0], readings.rssi[0]) == (
        5,
        "pi",
        "tag",
        -50,
    )
    assert read_zones(b"room,x,y\nden,0,0\nden,2,3\n")[0].name == "den"


@pytest.mark.parametrize(
    "column",
    [
        ["notes"],
        ["My comments"],
        ["Bemerkungen"],
        ["surveyor"],
        ["Unnamed: 3"],
        ["notes", "-", "NA"],
        ["building", "0", "0"],
        ["temperature", "-3", "2"],
        ["longitude", "-73.98", "-73.99"],
        ["weather", "", "rain"],
        ["people", "", "3"],
    ],
    ids=str,
)
def test_a_column_of_other_data_is_no_monitor(column):
    survey, warnings = parse_survey(with_column(*column))
    assert survey.monitors == ("a",)
    assert warnings == [f"left out columns that hold no monitor's levels: {column[0]!r}"]


@pytest.mark.parametrize(
    "column", [["attic"], ["notebook"], ["room 2"], ["b", "-200", "-200"], ["'notes"]], ids=str
)
def test_a_monitor_that_heard_nothing_stays(column):
    survey, warnings = parse_survey(with_column(*column))
    name = column[0].lstrip("'")
    assert (survey.monitors, survey.rssi[:, 1].tolist()) == (("a", name), [NOT_HEARD] * 2)
    assert warnings[-1] == f"kept as monitors that heard nothing: {name!r}"


@pytest.mark.parametrize("cell", ["(67)", "67-", "-67 dB", "- 67"])
def test_levels_that_are_written_wrongly_do_not_lose_their_monitor(cell):
    with pytest.raises(BadInputError, match=r"row 1 .* column 'b': .* is not a level"):
        read_survey(with_column("b", cell, cell))


def test_monitors_match_across_hyphens_and_spaces():
    assert read_queries(b"Pi Hall,pi_desk\n-50,-60\n", ["pi-hall", "pi-desk"]).monitors == (
        "pi-hall",
        "pi-desk",
    )


def test_a_known_monitor_stays_whatever_it_is_called():
    survey, warnings = parse_survey(with_column("Notes"), known_monitors=["notes"])
    assert (survey.monitors, warnings) == (("a", "notes"), [])
    assert read_queries(b"a,room,location\n-50,,den\n", ["a", "room"]).monitors == ("a", "room")


def table(levels):
    return ("zone,a,b\n" + "".join(f"den,-50,{level}\n" for level in levels)).encode()


@pytest.mark.parametrize("filler", [-1, -100, -110, -127, -200, -9999, 255])
def test_a_filler_is_not_heard(filler):
    filled, blank = (table([-97, -90, *[cell] * 5]) for cell in (filler, ""))
    for read in (read_survey, read_queries):
        np.testing.assert_array_equal(read(filled).rssi, read(blank).rssi)


@pytest.mark.parametrize(
    "levels", [[-100] * 5 + [""], [-100, -100, -100, -99, -98, -101], [-100, -60]], ids=str
)
def test_a_weak_level_that_was_measured_is_kept(levels):
    assert read_survey(table(levels)).rssi[0, 1] == -100
