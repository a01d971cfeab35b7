"""Finding a table in a file: its sheet or separator, and its header among titles and notes."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Final

from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import files
from roomprint_shared.tables.files import Cells
from roomprint_shared.tables.names import folded, listed

# How far down the header may be.
HEAD_ROWS: Final = 40
_NEGATIVE = re.compile(r"(^|[,;\t|])\s*[-\u2212\u2013]\d+([.,]\d+)?\s*(dBm)?\s*($|[,;\t|])")


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows, with its likeliest header."""

    rows: Callable[[], Iterator[Cells]]
    header_index: int
    known_columns: int
    width: int
    separator: str = ""  # none in a workbook
    notes: tuple[str, ...] = ()
    lines: int = 0  # below the first, blank ones included; not known of a workbook


def find_grid(data: bytes, known: Collection[str]) -> Grid:
    """The reading of the file whose header has the most `known` column names, and then the most names."""
    if data.startswith(b"PK\x03\x04"):
        return _best_sheet(data, known)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInputError("the file is an old .xls workbook, or has a password; save it as .xlsx or CSV")
    rows = max(data.count(b"\n"), data.count(b"\r")) - 1
    files.check_size(rows=rows)
    grids = [_csv_grid(data, files.SEPARATORS[0], known)]
    for separator in files.SEPARATORS[1:]:
        with suppress(BadInputError):  # with a wrong separator, quotes may not pair up
            grids.append(_csv_grid(data, separator, known))
    best = _best([grid for grid in grids if grid])
    files.check_size(rows=rows, cells=rows * best.width)
    return replace(best, lines=rows)


def _csv_grid(data: bytes, separator: str, known: Collection[str]) -> Grid | None:
    rows = partial(files.csv_rows, data, separator)
    header = _header(rows(), known)
    return Grid(rows, *header, separator=separator) if header else None


def _best_sheet(data: bytes, known: Collection[str]) -> Grid:
    from roomprint_shared.tables.workbook import sheets  # openpyxl takes a while to import

    found = {
        title: (rows, header) for title, rows in sheets(data).items() if (header := _header(rows(), known))
    }
    grids = []
    for title, (rows, header) in found.items():
        others = [other for other in found if other != title]
        notes = (f"read the sheet {title!r}, and not {listed(others)}",) if others else ()
        grids.append(Grid(rows, *header, notes=notes))
    return _best(grids)


def _best(grids: list[Grid]) -> Grid:
    if not grids:
        raise BadInputError("the file is empty, or has no header row that names its columns")
    return max(grids, key=lambda grid: (grid.known_columns, grid.width, -grid.header_index))


def _header(rows: Iterator[Cells], known: Collection[str]) -> tuple[int, int, int] | None:
    """The index of the likeliest header, its number of known names, and its number of names."""
    head = [[cell for cell in cells if cell.strip()] for cells in islice(rows, HEAD_ROWS)]
    widest = max(map(len, head), default=0)
    ranked = []
    for index, cells in enumerate(head):
        if 2 * len(cells) <= widest:  # a title, or a note such as "Floor, 2"
            continue
        has_levels = any(map(_NEGATIVE.search, cells))
        if has_levels and index:
            continue
        known_columns = len({folded(cell) for cell in cells if len(cell) < 32}.intersection(known))
        if known_columns or not has_levels:
            leads_rows = any(head[index + 1 : index + 2])
            ranked.append((known_columns, len(set(cells)), leads_rows, -index))
    if not ranked:
        return None
    known_columns, width, _, minus_index = max(ranked)
    return -minus_index, known_columns, width
