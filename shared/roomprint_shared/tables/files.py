"""From a file to rows of text: CSV, gzipped CSV or a workbook, told apart by content and kept in bounds."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from roomprint_shared.errors import BadInputError, TooLargeError
from roomprint_shared.memory import check_fits

Source = Path | bytes
Cells = list[str]

# Three times UJIIndoorLoc as published, which is the largest public survey that we know of.
MAX_BYTES: Final = 128 * 2**20
MAX_ROWS: Final = 2_000_000
MAX_COLUMNS: Final = 5_000
# 200 MB as levels; five times UJIIndoorLoc.
MAX_CELLS: Final = 50_000_000
# Fifty characters for each of the most columns that a table can have.
MAX_ROW_CHARACTERS: Final = 250_000
# The least memory that reading takes: a row's labels as objects, and a level with two copies and masks.
_ROW_BYTES, _CELL_BYTES = 150, 14
SEPARATORS: Final = ",;\t|"


def contents(source: Source) -> bytes:
    """The file's bytes, unpacked if it is gzipped."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    if source.startswith(b"\x1f\x8b") and len(source) <= MAX_BYTES:
        try:
            source = gzip.GzipFile(fileobj=io.BytesIO(source)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BadInputError(f"the gzip file is damaged or cut short: {error}") from error
    if len(source) > MAX_BYTES:
        raise TooLargeError(f"the file is past the limit of {MAX_BYTES // 2**20} MB, unpacked; split it")
    return source


def check_size(*, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    """Raise TooLargeError for a table that is past a limit, or that cannot be read in this memory."""
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise TooLargeError(f"the table is past the limit of {limit:,} {what}")
    check_fits("reading the table", rows * _ROW_BYTES + cells * _CELL_BYTES)


def text_lines(data: bytes) -> Iterator[str]:
    """The lines of UTF-8 text, none longer than a row may be."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    try:
        while line := text.readline(MAX_ROW_CHARACTERS + 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise TooLargeError(f"a line is past the limit of {MAX_ROW_CHARACTERS:,} characters")
            yield line
    except UnicodeDecodeError as error:
        raise BadInputError("the file is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from error


def csv_rows(data: bytes, separator: str) -> Iterator[Cells]:
    """The cells of each row, blank rows included. An error names the line."""
    row_characters = 0
    line = 1

    def lines() -> Iterator[str]:
        nonlocal row_characters
        for text in text_lines(data):
            row_characters += len(text)
            if row_characters > MAX_ROW_CHARACTERS:
                raise csv.Error("the row does not end")
            yield text

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            row_characters = 0
            line += 1
            yield cells
    except csv.Error as error:
        raise BadInputError(f"line {line} cannot be read ({error}); is a quote left open?") from error
