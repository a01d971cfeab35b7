import gzip
import io
import tracemalloc
import zipfile

import pytest

from roomprint.tables import read_queries, read_readings, read_survey, wide
from roomprint_shared import memory
from roomprint_shared.errors import BadInputError, TooLargeError
from roomprint_shared.tables import files

MEGABYTE = 2**20


def zipped(chunk, times):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("xl/worksheets/sheet1.xml", "w") as part:
            for _ in range(times):
                part.write(chunk)
    return file.getvalue()


OVERSIZED = {
    "MB, unpacked": lambda: gzip.compress(bytes(MEGABYTE)) * 4_000,
    "workbook is past the limit of 128 MB": lambda: zipped(bytes(MEGABYTE), 129),
    "1,000,000 cells": lambda: zipped(b"<row><c/></row>" * 100_000, 14),
    "limit of 5,000 columns": lambda: zipped(b"<c/>" * MEGABYTE, 1),
    "50,000,000 cells": lambda: (
        b"zone," + ",".join(f"m{n}" for n in range(999)).encode() + b"\nk,-5" * 60_000
    ),
    "2,000,000 rows": lambda: b"zone,a\n" + b"\n" * 2_000_001,
    "250,000 characters": lambda: b"zone,a\n" + b"," * 50 * MEGABYTE,
    "5,000 columns": lambda: b"zone," + ",".join(f"m{n}" for n in range(5_001)).encode(),
}


@pytest.mark.parametrize("limit", OVERSIZED)
def test_input_past_a_limit_is_refused_in_bounded_memory(limit):
    data = OVERSIZED[limit]()
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match=limit):
            read_survey(data)
        assert tracemalloc.get_traced_memory()[1] < 2.2 * files.MAX_BYTES
    finally:
        tracemalloc.stop()


def test_a_row_cannot_grow_without_end_over_many_lines():
    with pytest.raises(BadInputError, match="line 2 cannot be read"):
        read_survey(b"zone,a\n" + b'"\n",' * 100_000)


def test_a_table_within_the_limits_is_refused_if_the_machine_is_too_small(monkeypatch):
    monkeypatch.setattr(memory, "limit_bytes", lambda: 101 * MEGABYTE)
    monitors = [f"m{n}" for n in range(400)]
    sparse = f"zone,{','.join(monitors)}\n" + "k,-50\n" * 100
    with pytest.raises(TooLargeError, match=r"100 fingerprints by 400 monitors.*allows 101 MB"):
        read_survey(sparse.encode())
    with pytest.raises(TooLargeError, match="locating these queries needs"):
        read_queries(b"m0\n" + b"-50\n" * 1_000, monitors)
    with pytest.raises(TooLargeError, match="reading the table needs"):
        read_readings(b"time,monitor,device,rssi\n" + b"1,a,t,-50\n" * 10_000)


def test_long_names_are_limited(monkeypatch):
    data = b"zone,a\n" + b"kitchen,-50\n" * 10
    monkeypatch.setattr(wide, "MAX_NAME_ARRAY_CHARACTERS", 69)
    with pytest.raises(TooLargeError, match="names this long"):
        read_survey(data)
