"""A table's columns and data rows, with whatever else people put around them left out."""

import logging
import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Final, TypeVar

from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import headings, names
from roomprint_shared.tables.files import Cells, Source, check_size, contents
from roomprint_shared.tables.header import find_grid

T = TypeVar("T")
log = logging.getLogger(__name__)

_UNITS = re.compile(r"[(\[]?(dbm|db|m|metres|meters|s|seconds|utc)[)\]]?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
_NO_HEADING: Final = ("", "Unnamed: 0")  # pandas gives the second to its own row numbers


class Memo(dict[str, T]):
    """Parses each distinct cell once, since a table of ten million cells has a few hundred."""

    def __init__(self, parse: Callable[[str], T]) -> None:
        self._parse = parse

    def __missing__(self, cell: str) -> T:
        if len(self) > 100_000:
            self.clear()
        value = self[cell] = self._parse(cell)
        return value


class Table:
    """`labels` has the position of each `known` column that the header names; `others`, of the rest."""

    def __init__(self, source: Source, known: Collection[str]) -> None:
        self._grid = find_grid(contents(source), known)
        self._rows = enumerate(self._grid.rows(), start=1)
        self._header_line, self._header = next(islice(self._rows, self._grid.header_index, None))
        self._lines = array("I")  # of each data row
        self.warnings = list(self._grid.notes)
        self.labels: dict[str, int] = {}
        self.others: dict[str, int] = {}
        # Those of `others` that an apostrophe marks as monitors' names, whatever else they could mean.
        self.marked: set[str] = set()
        self._known = known
        self._unnamed: list[int] = []
        while not self._header[-1].strip():
            self._header.pop()
        check_size(columns=len(self._header))
        for position, cell in enumerate(self._header):
            self._add_column(position, " ".join(cell.splitlines()), known)

    def _add_column(self, position: int, heading: str, known: Collection[str]) -> None:
        try:
            title = names.name(heading)
        except ValueError as error:
            where = f"line {self._header_line}, column {position + 1}"
            raise BadInputError(f"{where}: {_shown(heading)} {error}") from error
        if title in _NO_HEADING:
            self._unnamed.append(position)
            return
        columns, title = (
            (self.labels, names.folded(title)) if names.folded(title) in known else (self.others, title)
        )
        if title.startswith("'") and is_reserved(title, known):
            self.marked.add(title := title[1:])
        if title in columns:
            raise BadInputError(f"columns {columns[title] + 1} and {position + 1} are both named {title!r}")
        columns[title] = position

    def synonyms(self) -> list[tuple[str, str]]:
        """Each missing label with each other column whose heading could mean it, the best headings first."""
        ranked = (
            (rank, label, title)
            for label in self._known
            if label not in self.labels
            for title in self.others
            if title not in self.marked and (rank := headings.label_meant(title, label)) is not None
        )
        return [(label, title) for _, label, title in sorted(ranked)]

    def adopt_synonyms(self, usable: Callable[[str], bool] = lambda _: True) -> dict[str, str]:
        """Take the best `usable` synonym of each missing label as that label. Returns the headings taken."""
        taken = {}
        for label, title in self.synonyms():
            if label not in self.labels and usable(title):
                self.labels[label], taken[label] = self.others.pop(title), title
                self.warnings.append(f"read the column {title!r} as {label!r}")
        return taken

    @property
    def likely_rows(self) -> int:
        """A count of lines, known before any row is read; 0 for a workbook."""
        return max(0, self._grid.lines - self._grid.header_index)

    @property
    def decimal_comma_likely(self) -> bool:
        """Whether the separator is one that is used where numbers have decimal commas."""
        return self._grid.separator not in ("", ",")

    def rows(self, *, keep_bare: bool = False) -> Iterator[Cells]:
        """The data rows, each as wide as the header. Can be read once.

        A row of bare separators is blank to a spreadsheet, but may be a fingerprint that heard nothing.
        """
        width = len(self._header)
        for line, cells in self._without_summary(self._data_rows(keep_bare)):
            self._lines.append(line)
            check_size(rows=len(self._lines), cells=len(self._lines) * width)
            if len(cells) != width or self._unnamed:
                self._check_unnamed(cells)
                cells = (cells + [""] * (width - len(cells)))[:width]
            yield cells

    def _data_rows(self, keep_bare: bool) -> Iterator[tuple[int, Cells]]:
        width = len(self._header)
        is_csv = bool(self._grid.separator)
        gap: list[int] = []  # a sheet has no last row, so its bare rows count only if data follows
        short = 0
        for line, cells in self._rows:
            if not any(map(str.strip, cells)):
                if keep_bare and is_csv and len(cells) >= width and (width > 1 or cells == [""]):
                    yield line, cells
                elif keep_bare and not is_csv:
                    gap.append(line)
            elif not self._is_not_data(line, cells):
                yield from ((bare, []) for bare in gap)
                gap.clear()
                short += is_csv and len(cells) < width
                yield line, cells
        if short:
            count = names.counted(short, "row")
            self.warnings.append(f"{count} ended before the last column; the missing cells count as empty")

    def _is_not_data(self, line: int, cells: Cells) -> bool:
        """A comment, a code fence, a row of units, or the header again where two files were joined."""
        if len(cells) == 1 and cells[0].startswith(("#", "```")) and self._grid.separator:
            return len(self._header) > 1
        if line == self._header_line + 1:
            filled = [cell.strip() for cell in cells if cell.strip() not in ("", "-")]
            dashed_label = any(cells[at : at + 1] == ["-"] for at in self.labels.values())
            if (filled or dashed_label) and all(map(_UNITS.fullmatch, filled)):
                return True
        last = len(self._header) - 1
        return cells[last : last + 1] == self._header[last:] and cells[1 : last + 1] == self._header[1:]

    def _without_summary(self, rows: Iterator[tuple[int, Cells]]) -> Iterator[tuple[int, Cells]]:
        """All but a last row of totals. A zone can be called "Total" too, but then it has other rows."""
        held = None
        is_a_name = False
        for row in rows:
            if held:
                is_a_name = is_a_name or _is_summary(held[1])
                yield held
            held = row
        if held and self._lines and not is_a_name and _is_summary(held[1]):
            self.warnings.append(f"left out line {held[0]}, which sums up the others")
        elif held:
            yield held

    def _check_unnamed(self, cells: Cells) -> None:
        for position in (*self._unnamed, *range(len(self._header), len(cells))):
            cell = cells[position].strip() if position < len(cells) else ""
            if cell and not (position == 0 and cell.isdigit()):  # row numbers, as pandas and R write
                raise BadInputError(
                    f"{self.place(len(self._lines) - 1)}: column {position + 1} holds {_shown(cell)} but has "
                    "no name; name it, or put quotes around any value that contains the separator"
                )

    def cell(self, index: int, title: str) -> str:
        """One of `others` in a row that has been read. It reads the file again, so is only for an error."""
        return next(islice(self._grid.rows(), self._lines[index] - 1, None))[self.others[title]]

    def place(self, index: int) -> str:
        """Where the data row of this index is, for a message."""
        return f"row {index + 1} (line {self._lines[index]})"

    def error(self, index: int, column: str, cell: str, problem: object) -> BadInputError:
        """An error that names the row, the column and the cell; `problem` continues the sentence."""
        return BadInputError(f"{self.place(index)}, column {column!r}: {_shown(cell)} {problem}")

    def parsed(self, column: str, cells: Sequence[str], parse: Callable[[str], T]) -> list[T]:
        """A whole column's values, or an error that names the first cell that cannot be read."""
        values: list[T] = []
        try:
            values.extend(map(Memo(parse).__getitem__, cells))
        except ValueError as error:
            raise self.error(len(values), column, cells[len(values)], error) from error
        return values


def is_reserved(title: str, known: Collection[str]) -> bool:
    """Whether a heading, apostrophes aside, could be taken for a label or for data that is no monitor's."""
    bare = title.lstrip("'")
    return names.folded(bare) in known or headings.is_other_data(bare) or headings.is_coordinate(bare)


def _is_summary(cells: Cells) -> bool:
    return bool(cells and _SUMMARY.fullmatch(cells[0].strip()))


def _shown(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")


@contextmanager
def about(source: Source) -> Iterator[Callable[[Iterable[str]], None]]:
    """Puts the file's name before errors, and yields a function that logs warnings in the same way."""
    prefix = f"{source.name}: " if isinstance(source, Path) else ""

    def warn(warnings: Iterable[str]) -> None:
        for warning in warnings:
            log.warning("warning: %s%s", prefix, warning)

    try:
        yield warn
    except BadInputError as error:
        raise type(error)(f"{prefix}{error}") from error
