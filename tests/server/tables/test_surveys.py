import csv
import gzip
import io
from contextlib import suppress
from dataclasses import fields
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING
from roomprint.science.data.survey import Survey
from roomprint.science.simulation import Building
from roomprint.tables import parse_survey, read_survey, survey_csv
from roomprint_shared.errors import BadInputError

CLEAN = """\
zone,floor,x,y,time,hall pi,007,attic
Café,1,1.5,2.25,2024-03-15T10:00:00,-50,-61.5,
Café,1,1.5,3.125,2024-03-15T10:00:05,-52,-60,-
101,01,7,2,2024-03-04T10:01:00,-70,,-90
"""
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = list(csv.reader(io.StringIO(CLEAN)))
EXPECTED = Survey.of(
    ["hall pi", "007", "attic"],
    [[-50, -61.5, NOT_HEARD], [-52, -60, NOT_LISTENING], [-70, NOT_HEARD, -90]],
    zone=["Café", "Café", "101"],
    floor=["1", "1", "01"],
    xy=[[1.5, 2.25], [1.5, 3.125], [7, 2]],
    time=[1710496800, 1710496805, 1709546460],
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_same(survey, expected):
    for field in fields(Survey):
        np.testing.assert_array_equal(getattr(survey, field.name), getattr(expected, field.name), field.name)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal commas": "\n".join(",".join(f'"{c.replace(".", ",")}"' for c in row) for row in ROWS),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "header case and units": CLEAN.replace("zone,floor,x,y,time", " Zone,FLOOR ,X (m),Y [m],Time"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,,\n  \n"),
    "title": "Survey of the house, March\n\n" + CLEAN,
    "padded title": "Survey, by floor, zone, x and y;;;;;;;\n;;;;;;;\n" + EUROPEAN,
    "notes that look like labels": "Floor,1\nDevice,tag\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "group headings": "Place,,,,,Levels,,\n" + CLEAN,
    "units row": f"{HEADER}\n,,m,m,,dBm,dBm,dBm\n{BODY}",
    "totals": CLEAN + "Average,,3.3,2.4,,-57,-60,-90\n",
    "header again": CLEAN.replace("\n101", f"\n{HEADER}\n101"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "typographic minus": CLEAN.replace(",-", ",\u2212"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "a slip of case": CLEAN.replace("\nCafé,1,1.5,3", "\ncafé,1,1.5,3"),
    "100 and NA": CLEAN.replace("-61.5,", "-61.5,100").replace("-70,,", "-70,NA,"),
    "-200": CLEAN.replace("-61.5,", "-61.5,-200").replace("-70,,", "-70,-200,"),
    "location": CLEAN.replace("zone,floor,x,y,time", "Location,Level,x,y,timestamp"),
    "day first": CLEAN.replace("2024-03-15T", "15/03/2024 ").replace("2024-03-04T", "04/03/2024 "),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved_it_is_the_same_survey(way):
    assert_same(read_survey(SAVED[way].encode()), EXPECTED)


def test_gzip_is_known_by_content(tmp_path):
    (path := tmp_path / "survey.dat").write_bytes(gzip.compress(CLEAN.encode()))
    assert_same(read_survey(path), EXPECTED)


def test_a_workbook_with_typed_cells_behind_a_sheet_of_notes():
    times = [datetime.fromisoformat(row[4]) for row in ROWS[1:]]
    rows = [
        ["House survey"],
        [],
        ROWS[0],
        ["Café", 1.0, 1.5, 2.25, times[0], -50, -61.5],
        [],
        ["Café", 1, 1.5, 3.125, times[1], "-52", -60, "-"],
        [101, "01", 7, 2, times[2], -70, None, -90],
    ]
    survey, warnings = parse_survey(workbook(notes=[["Taken on", "Friday"]], data=rows))
    assert_same(survey, EXPECTED)
    assert warnings == ["read the sheet 'data', and not 'notes'"]


def test_what_is_dropped_is_counted_and_rows_keep_their_numbers():
    survey, warnings = parse_survey(b"zone,a,b\nk,-50,42\nk,100,0\n\n,-50,-60\nk,inf,\nk,-55,-66\n")
    assert survey.row.tolist() == [1, 5]
    np.testing.assert_array_equal(survey.rssi, [[-50, NOT_LISTENING], [-55, -66]])
    assert warnings == [
        "dropped 2 impossible levels, the first in row 1 (line 2), column 'b'",
        "dropped 2 fingerprints with nothing heard: rows 2, 4",
        "dropped 1 fingerprint with no zone or position: row 3",
    ]


def test_a_column_of_other_numbers_is_no_monitor():
    survey, warnings = parse_survey(b"id,zone,a\n99,k,-50\n100,k,-51\n")
    assert survey.monitors == ("a",)
    assert warnings == ["left out columns that hold no monitor's levels: 'id'"]


def test_a_zone_may_be_called_total():
    assert read_survey(b"zone,a\nk,-50\nTotal,-60\nTotal,-61\n").row.tolist() == [1, 2, 3]


def test_only_diagnosis_does_without_labels():
    assert read_survey(b"a,b\n-50,-60\n,\n-5,-6\n", need_labels=False).row.tolist() == [1, 3]
    with pytest.raises(BadInputError, match="needs a column 'zone'"):
        read_survey(b"a,b\n-50,-60\n")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"", "empty"),
        (b"k,-50,-60\nk,-51,-61\n", "no header"),
        (b"zone,a\n", "no rows"),
        (b"zone,x,y\nk,1,2\n", "no monitor columns"),
        (b"zone,a,b\nk,-50,-60\nk,-51,weak\n", r"row 2 \(line 3\), column 'b': 'weak'"),
        (b"zone,notes\nk,\n", "no monitor columns"),
        (b"zone,a,b\nk,50,60\n", "negative dBm"),
        (b"zone,a\nk,100\n", "nothing heard"),
        (b"zone,a,a\nk,-50,-60\n", "columns 2 and 3 are both named 'a'"),
        (b"zone,a,b\nk,-50,5,-60\n", r"row 1 \(line 2\): column 4 holds '-60' but has no name"),
        (b"x,a\n1,-50\n", "only one of the columns"),
        (b"x,y,a\n1,NaN,-50\n", r"row 1 \(line 2\) has only one of x and y"),
        (b"x,y,a\n1,inf,-50\n", "column 'y': 'inf' is not a possible position"),
        (b"zone,time,a\nk,01/02/2024,-50\n", "column 'time': '01/02/2024' may have the day or the month"),
        (b"zone,virtual,a\nk,maybe,-50\n", "neither true nor false"),
        (b'zone,a\n"k\nl",-50\n', "control character"),
        (b'zone,a\nk,-50\n"k,-50\nk,-50\n', r"row 2 \(line 3\)"),
        (b"time,monitor,device,rssi\n1,a,t,-50\n", "table of readings"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04 and no more", "no readable .xlsx"),
        (b"\xd0\xcf\x11\xe0", r"old \.xls"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_name_their_cause(table, message):
    with pytest.raises(BadInputError, match=message):
        read_survey(table)


def test_a_first_column_named_like_a_zip_file_is_still_csv():
    assert read_survey(b"PK1,zone\n-50,k\n").monitors == ("PK1",)


def test_errors_and_warnings_name_the_file(tmp_path, caplog):
    (path := tmp_path / "walk.csv").write_text("zone,a\nk,-50\nk,\n")
    read_survey(path)
    assert "walk.csv: dropped 1 fingerprint" in caplog.text
    path.write_text("")
    with pytest.raises(BadInputError, match=r"^walk\.csv: "):
        read_survey(path)


def test_a_written_survey_reads_back():
    survey = Building().survey(visits=1)
    assert_same(read_survey(survey_csv(survey).encode()), survey)


NAMES = st.sampled_from(
    [
        "=1+1",
        "'=a",
        "-1",
        "x",
        "'x",
        "time",
        "a,b",
        'a"b',
        "a;b;c",
        "NA",
        "1.0",
        "客厅",
        "#1",
        "notes",
        "'room",
        "lon",
    ]
)


@given(
    monitors=st.lists(NAMES, min_size=2, max_size=2, unique=True),
    zone=NAMES | st.sampled_from(["zone", "m"]),
    level=st.floats(-120, -1, width=32),
    other=st.sampled_from([NOT_HEARD, NOT_LISTENING]),
    x=st.floats(-1e7, 1e7),
    time=st.floats(1e9, 4e9),
)
def test_any_names_and_numbers_read_back(monitors, zone, level, other, x, time):
    labels = {"zone": ["hall", zone], "xy": [x, 1.234], "time": time, "channel": 6, "virtual": [False, True]}
    survey = Survey.of(monitors, [[level, other], [other, level]], **labels)
    assert_same(read_survey(survey_csv(survey).encode()), survey)


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(',;"\n\r\t-.0a\x00', max_size=4))
def test_damage_gives_a_survey_or_a_message(start, length, inserted):
    with suppress(BadInputError):
        survey = read_survey((CLEAN[:start] + inserted + CLEAN[start + length :]).encode())
        assert np.isfinite(survey.rssi).any(axis=1).all()
