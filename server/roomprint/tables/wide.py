"""What surveys and queries share: a row per fingerprint, some label columns, and a column per monitor."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Final

import numpy as np

from roomprint.science.data.columns import MISWRITTEN, TEXT, filler, is_monitor, level_or_text, match_monitors
from roomprint.science.data.fingerprints import (
    NOT_HEARD,
    NOT_LISTENING,
    Fingerprints,
    Floats,
    Ints,
    Levels,
    Names,
    heard,
)
from roomprint_shared.errors import BadInputError, TooLargeError
from roomprint_shared.tables import numbers
from roomprint_shared.tables.names import counted, listed
from roomprint_shared.tables.table import Memo, Table

# numpy gives every name the room of the longest, at four bytes a character.
MAX_NAME_ARRAY_CHARACTERS: Final = 120_000_000


@dataclass(frozen=True)
class Wide:
    """A table's monitor columns as levels, and its label columns as text."""

    fingerprints: Fingerprints  # every row of the table
    labels: dict[str, list[str]]  # as written
    rows: Ints  # the indices of those that are not merely blank


def read_wide(table: Table, known_monitors: Collection[str] = ()) -> Wide:
    """Read the table's rows. A column that names one of `known_monitors` is kept even if it is empty."""
    if not table.others:
        raise BadInputError(f"the table has no monitor columns, only {listed(table.labels)}")
    titles = tuple(table.others)
    rssi, texts, is_bare = _cells(table)
    columns = dict(zip(titles, rssi.T, strict=True))
    known = set(known_monitors)
    no_monitors = [
        title
        for title, name in zip(titles, match_monitors(titles, known), strict=True)
        if title not in table.marked and not is_monitor(title, columns[title], known=name in known)
    ]
    if len(no_monitors) == len(titles):
        raise _no_levels(table, columns)
    taken = table.adopt_synonyms(lambda title: title in no_monitors and any(texts[table.others[title]]))
    if left_out := [title for title in no_monitors if title not in taken.values()]:
        table.warnings.append(f"left out columns that hold no monitor's levels: {listed(left_out)}")
    kept = np.isin(titles, no_monitors, invert=True)
    fingerprints = Fingerprints(
        tuple(compress(titles, kept)), rssi if kept.all() else rssi.compress(kept, axis=1)
    )
    _clean(table, fingerprints)
    labels = {label: texts[position] for label, position in table.labels.items()}
    return Wide(fingerprints, labels, _data_rows(labels, is_bare))


def _cells(table: Table) -> tuple[Levels, dict[int, list[str]], list[bool]]:
    """The other columns as levels, any that may be labels as text by position, and which rows are bare."""
    is_other = [False] * (max(table.others.values()) + 1)
    for position in table.others.values():
        is_other[position] = True
    may_be_labels = (*table.labels.values(), *(table.others[title] for _, title in table.synonyms()))
    texts: dict[int, list[str]] = {position: [] for position in may_be_labels}
    level_of, shared = Memo(level_or_text), Memo(str.strip)
    levels, is_bare = array("f"), []
    for cells in table.rows(keep_bare=True):
        levels.extend(map(level_of.__getitem__, compress(cells, is_other)))
        for position, column in texts.items():
            column.append(shared[cells[position]])
        is_bare.append(not any(map(str.strip, cells)))
    if not is_bare:
        raise BadInputError("the table has a header but no rows")
    unheard = (numbers.plain(cell, "dbm") for cell, level in level_of.items() if level == NOT_HEARD)
    if placeholders := sorted(text for text in unheard if text.startswith("-")):
        table.warnings.append(f"read {listed(placeholders)} as not heard")
    return np.frombuffer(levels, dtype=np.float32).reshape(len(is_bare), -1), texts, is_bare


def _no_levels(table: Table, columns: dict[str, Levels]) -> BadInputError:
    for title, column in reversed(columns.items()):
        if (column > 0).any():
            row = int((column > 0).argmax())
            problem = "is no level, and no column has one; levels are negative dBm, such as -67"
            return table.error(row, title, table.cell(row, title), problem)
    return BadInputError(f"the table has no monitor columns, only {listed([*table.labels, *columns])}")


def _data_rows(labels: dict[str, list[str]], is_bare: list[bool]) -> Ints:
    """Where all other rows have a label, a row of bare separators is a blank one and not a fingerprint."""
    filled = np.flatnonzero(np.logical_not(is_bare))
    has_label = np.array([any(cells) for cells in zip(*labels.values(), strict=True)], dtype=bool)
    return filled if labels and len(filled) and has_label[filled].all() else np.arange(len(is_bare))


def _clean(table: Table, fingerprints: Fingerprints) -> None:
    """Refuse text among the levels, and replace impossible levels and fillers in place."""
    rssi, monitors = fingerprints.rssi, fingerprints.monitors
    if (text := (rssi == TEXT) | (rssi == MISWRITTEN)).any():
        row, column = divmod(int(text.argmax()), len(monitors))
        problem = "is not a level in dBm, such as -67; leave it empty for not heard, or - for not listening"
        raise table.error(row, monitors[column], table.cell(row, monitors[column]), problem)
    if (impossible := rssi == numbers.IMPOSSIBLE).any():
        if not heard(rssi).any():
            raise _no_levels(table, dict(zip(monitors, rssi.T, strict=True)))
        row, column = divmod(int(impossible.argmax()), len(monitors))
        first = f"the first in {table.place(row)}, column {monitors[column]!r}"
        table.warnings.append(f"dropped {counted(int(impossible.sum()), 'impossible level')}, {first}")
        rssi[impossible] = NOT_LISTENING  # something was measured there, so it is no evidence either way
    elif (value := filler(rssi)) is not None:
        table.warnings.append(f"read {value} as not heard, since it fills the table and no cell is empty")
        rssi[rssi == value] = NOT_HEARD


def positions(table: Table, cells: dict[str, list[str]], x: str, y: str) -> Floats:
    """The label columns of these names, as (rows, 2)."""
    metres = numbers.metres_parser(cells[x] + cells[y], decimal_comma_likely=table.decimal_comma_likely)
    xy = np.column_stack([table.parsed(axis, cells[axis], metres) for axis in (x, y)])
    if len(halves := np.flatnonzero(np.isnan(xy).sum(axis=1) == 1)):
        place = table.place(int(halves[0]))
        raise BadInputError(f"{place} has only one of {x} and {y}; give both or neither")
    return xy


def name_array(names: Sequence[str]) -> Names:
    """The names as an array, unless that would be too large."""
    if max(map(len, names), default=0) * len(names) > MAX_NAME_ARRAY_CHARACTERS:
        raise TooLargeError("the table has too many rows for names this long; split it, or shorten them")
    return np.array(names, dtype=np.str_)
