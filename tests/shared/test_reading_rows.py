import subprocess
import sys

import pytest

from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import ReadingRow, reading_rows

HEADER = b"time,monitor,device,rssi\n"


def test_rows_come_in_order_of_time_with_names_as_text():
    table = b"RSSI (dBm);Device;note;Monitor;Time;Channel\n-61,5;007;x;1;20,5;\n-70;NA;;01;10;6\n"
    assert reading_rows(table) == [
        ReadingRow(10, "01", "NA", -70, 6),
        ReadingRow(20.5, "1", "007", -61.5, None),
    ]


def test_unusable_levels_are_dropped_and_counted(caplog):
    assert len(reading_rows(HEADER + b"1,a,t,-50\n2,a,t,42\n3,a,t,-200.5\n4,a,t,-200\n")) == 1
    assert "2 readings with an impossible level, the first in row 2 (line 3)" in caplog.text
    assert "1 reading with no level" in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"time,monitor,rssi\n1,a,-50\n", "no column 'device'"),
        (HEADER, "no usable readings"),
        (HEADER + b"1,a,t,-50\n,a,t,-50\n", r"row 2 \(line 3\) has no time"),
        (HEADER + b"1,,t,-50\n", "has no monitor"),
        (HEADER + b"1,a,t,-50\n\n2,a,t,loud\n", r"row 2 \(line 4\), column 'rssi': 'loud'"),
    ],
)
def test_bad_readings_name_their_cause(table, message):
    with pytest.raises(BadInputError, match=message):
        reading_rows(table)


def test_reading_a_table_needs_no_numpy():
    table = HEADER + b"1,a,t,-5"
    code = f"import sys, roomprint_shared.tables as t; t.reading_rows({table}); print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
