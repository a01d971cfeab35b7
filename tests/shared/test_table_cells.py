import csv
import io
import math
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint_shared.tables import csv_text, names, numbers
from roomprint_shared.tables.times import time_parser
from roomprint_shared.tables.writing import guarded, unguarded

MOMENT = datetime(2024, 3, 15, 14, 5, 9, tzinfo=UTC).timestamp()


def seconds(cell, *others):
    return time_parser([cell, *others])(cell)


@pytest.mark.parametrize(
    "cell",
    [
        "1710511509",
        "1710511509.0",
        "1710511509,0",
        "1,710,511,509",
        "1.710511509E+09",
        "1710511509000",
        "1710511509000000",
        "1710511509000000000",
        "2024-03-15T14:05:09Z",
        "2024-03-15 14:05:09",
        "2024-03-15 14:05:09,000",
        "2024-03-15 14:05:09 UTC",
        "2024-03-15T19:35:09+05:30",
        "2024-03-15 15:05:09 +0100",
        "2024-03-15 15:05:09 CET",
        "2024/3/15 14:05:09",
        "2024. 3. 15. 14:05:09",
        "2024年3月15日 14:05:09",
        "20240315T140509Z",
        "20240315140509",
        "15/03/2024 14:05:09",
        "15-03-2024 14:05:09",
        "15.03.2024, 14:05:09",
        "15.3.2024 14.05.09",
        "3/15/2024 2:05:09 PM",
        "3/15/24 2:05:09\u202fpm",
        "14:05:09 15/03/2024",
        "15 March 2024 14:05:09",
        "15-Mar-24 14:05:09",
        "March 15th, 2024 at 2:05:09 pm",
        "Fri, 15 Mar 2024 14:05:09 GMT",
        "Fri Mar 15 14:05:09 2024",
        "Fri Mar 15 2024 15:05:09 GMT+0100 (Central European Standard Time)",
    ],
)
def test_every_spelling_of_a_time_is_the_same_moment(cell):
    assert seconds(cell) == MOMENT


def test_the_rest_of_the_column_settles_day_and_month():
    assert seconds("04/03/2024", "15/03/2024") == seconds("2024-03-04")
    assert seconds("04/03/2024", "04/15/2024") == seconds("2024-04-03")
    assert seconds("04.03.2024") == seconds("2024-03-04")
    assert seconds("03/03/2024") == seconds("2024-03-03")


def test_many_different_numbers_or_small_ones_are_seconds():
    assert seconds(*map(str, range(45_000, 46_000))) == 45_000
    assert seconds("45366", "12") == 45_366
    assert math.isnan(seconds("", ""))


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["04/03/2024"], "day or the month"),
        (["04/03/2024", "15/03/2024", "03/15/2024"], "day or the month"),
        (["2024-03-15 10:00 IST"], "time zone"),
        (["45366.586909722"], "count of days"),
        (["45366", "", "45367"], "count of days"),
        (["45366.5", "NA"], "count of days"),
        (["1.71051E+09"], "rounded"),
        (["14:05:09"], "not a date"),
        (["March 15"], "not a date"),
        (["2024-02-30"], "not a date"),
        (["inf"], "not a possible time"),
    ],
)
def test_unclear_times_are_refused(cells, problem):
    with pytest.raises(ValueError, match=problem):
        seconds(*cells)


@given(st.datetimes(datetime(2001, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_any_moment_survives_the_usual_formats(moment):
    moment = moment.replace(microsecond=0)
    for pattern in ("%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"):
        assert seconds(moment.strftime(pattern)) == moment.timestamp()
    assert seconds(moment.strftime("%m/%d/%Y %H:%M:%S"), "12/31/2020") == moment.timestamp()


@pytest.mark.parametrize(
    "cell", ["-61.5", "-61,5", "-61,500", "\u221261.5", " -61.5 dBm", "-6.15E+01", "'-61.5"]
)
def test_spellings_of_a_level(cell):
    assert numbers.level(cell) == -61.5


def test_levels_that_are_no_measurement():
    assert {numbers.level(cell) for cell in ["", " ", "100", "100.0", "0", "NA", "n/a", "NaN"]} == {-math.inf}
    assert {numbers.level(cell) for cell in ["-127", "-200", "-200,0", "-999", "127", "-inf"]} == {-math.inf}
    assert all(math.isnan(numbers.level(cell)) for cell in ["-", "\u2013"])
    assert {numbers.level(cell) for cell in ["42", "-7541.26", "inf", "1e999"]} == {numbers.IMPOSSIBLE}
    for cell in ["weak", "#DIV/0!", "-6_1", "(61)"]:
        with pytest.raises(ValueError, match="not a level"):
            numbers.level(cell)


def metres(cell, *others, comma=False):
    return numbers.metres_parser([cell, *others], decimal_comma_likely=comma)(cell)


def test_thousands_are_read_only_where_they_are_certain():
    assert {metres(cell) for cell in ["1,234.5", "1.234,5", "1\u00a0234,5", "1'234.5", "1234,5 m"]} == {
        1234.5
    }
    assert metres("1.234") == metres("1,234", "2,5") == metres("1,234", comma=True) == 1.234
    for cells in (["1,234"], ["1,234", "2.5"], ["1.234", "2,5"]):
        with pytest.raises(ValueError, match="decimals or thousands"):
            metres(*cells)


def test_channels_by_number_or_frequency():
    assert [numbers.channel(cell) for cell in ["6", "6.0", "2437", "5180 MHz", ""]] == [6, 6, 6, 36, 0]
    for cell in ["6.5", "-1", "3000", "inf"]:
        with pytest.raises(ValueError, match="not a channel"):
            numbers.channel(cell)


@given(st.text(max_size=12) | st.text("0123456789-+/.,:eTZ ", max_size=26))
def test_any_cell_gives_a_value_or_a_value_error(cell):
    for parse in (seconds, metres):
        with suppress(ValueError):
            assert not math.isinf(parse(cell))
    with suppress(ValueError):
        assert 0 <= numbers.channel(cell) <= 1_000


def test_names_match_only_where_one_can_be_meant():
    known = ["Hall Pi", "a", "A", "aa:bb:cc:dd:ee:ff"]
    asked = ["hallpi", "a", "A", "AA-BB-CC-DD-EE-FF", "attic"]
    assert list(names.respelled(asked, known).values()) == [*known, "attic"]


def test_a_spreadsheet_gets_no_formula_and_numbers_stay_numbers():
    row = ["=1+1", "+a", "-2+3", "@x", "\t=1", "-1", "-", -61.5, None, "a,b"]
    header, cells = csv.reader(io.StringIO(csv_text(["=h"], [row], for_spreadsheet=True)))
    assert header == ["'=h"]
    assert cells == ["'=1+1", "'+a", "'-2+3", "'@x", "'\t=1", "-1", "-", "-61.5", "", "a,b"]
    assert csv_text(["zone"], [["=1+1"]]) == "zone\n=1+1\n"


@given(st.text("'=-+@1a ", max_size=5))
def test_guarding_is_undone_exactly(text):
    assert unguarded(guarded(text)) == text
