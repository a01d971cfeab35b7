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
from roomprint_shared.tables.files import MAX_BYTES, Cells, check_size

# A filled cell takes four tags, and a million cells take openpyxl about ten seconds.
MAX_TAGS: Final = 4_000_000
_CHUNK_BYTES: Final = 2**20

# They are about styles and extensions, which we do not read.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


@contextmanager
def _readable() -> Iterator[None]:
    try:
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
            while chunk := file.read(_CHUNK_BYTES):
                tags += chunk.count(b"<")
                if "worksheets/" in part.filename and b"row" not in chunk:  # openpyxl holds a row whole
                    check_size(columns=chunk.count(b"<c ") + chunk.count(b"<c/") + chunk.count(b"<c>"))
    if tags > MAX_TAGS:
        raise TooLargeError(f"the workbook is past the limit of about {MAX_TAGS // 4:,} cells; use CSV")


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    cells = 0
    with _readable():
        for number, values in enumerate(sheet.iter_rows(values_only=True)):
            cells += len(values)
            check_size(rows=number, cells=cells)
            is_empty = values.count(None) == len(values)
            yield [] if is_empty else ["" if value is None else _text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")  # floor 1 is "1", as the sheet shows it
    return value.isoformat() if isinstance(value, date | time) else str(value)
