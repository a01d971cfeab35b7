"""The sheets of an .xlsx workbook, as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, time
from functools import partial
from typing import Any, Final

import openpyxl

from roomprint_shared.errors import BadInputError, TooLargeError
from roomprint_shared.tables.files import MAX_BYTES, Cells, check_row_count

# A filled cell takes four tags, and a million cells take openpyxl about ten seconds.
MAX_TAGS: Final = 4_000_000


@contextmanager
def _readable() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            yield
    except TooLargeError:
        raise
    except Exception as error:  # damage surfaces as whatever the zip, XML or cell parser happens to raise
        raise BadInputError(f"the file is no readable .xlsx workbook ({error}); save it as CSV") from error


def sheets(data: bytes) -> dict[str, Callable[[], Iterator[Cells]]]:
    """For each visible sheet, by its title, a function that gives its rows."""
    with _readable():
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    return {sheet.title: partial(_rows, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _check_size(archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > MAX_BYTES:
        raise TooLargeError(f"the workbook is past the limit of {MAX_BYTES // 2**20} MB, unpacked; use CSV")
    tags = 0
    for part in parts:
        with archive.open(part) as file:
            tags += sum(chunk.count(b"<") for chunk in iter(partial(file.read, 2**20), b""))
    if tags > MAX_TAGS:
        raise TooLargeError(f"the workbook is past the limit of about {MAX_TAGS // 4:,} cells; use CSV")


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    rows = sheet.iter_rows(values_only=True)
    count = 0
    while True:
        with _readable():
            values = next(rows, None)
        if values is None:
            return
        count += 1
        check_row_count(count)
        yield ["" if value is None else _text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")  # floor 1 is "1", as the sheet shows it
    return value.isoformat() if isinstance(value, date | time) else str(value)
