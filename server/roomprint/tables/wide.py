"""What surveys and queries share: a row per fingerprint, some label columns, and a column per monitor."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import (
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
from roomprint_shared.tables.names import counted, listed, respelled
from roomprint_shared.tables.table import Memo, Table

LABELS: Final = ("zone", "floor", "x", "y", "device", "time", "channel", "virtual")
# numpy gives every name the room of the longest, at four bytes a character.
MAX_NAME_ARRAY_CHARACTERS: Final = 120_000_000


@dataclass(frozen=True)
class Wide:
    fingerprints: Fingerprints  # every row of the table
    labels: dict[str, list[str]]  # as written
    rows: Ints  # the indices of those that are not merely blank


def read_wide(table: Table) -> Wide:
    if not table.others:
        raise BadInputError(f"the table has no monitor columns, only {listed(table.labels)}")
    is_monitor = [False] * (max(table.others.values()) + 1)
    for position in table.others.values():
        is_monitor[position] = True
    monitors = tuple(table.others)
    labels: dict[str, list[str]] = {label: [] for label in table.labels}
    level_of, shared = Memo(numbers.level), Memo(str.strip)
    levels, is_bare = array("f"), []
    for cells in table.rows(keep_bare=True):
        try:
            levels.extend(map(level_of.__getitem__, compress(cells, is_monitor)))
        except ValueError as error:
            row, column = divmod(len(levels), len(monitors))
            problem = f"{error}. Every column is a monitor's, except {', '.join(LABELS)}"
            raise table.error(row, monitors[column], cells[table.others[monitors[column]]], problem) from None
        for label, position in table.labels.items():
            labels[label].append(shared[cells[position]])
        is_bare.append(not any(map(str.strip, cells)))
    if not is_bare:
        raise BadInputError("the table has a header but no rows")
    rssi = np.frombuffer(levels, dtype=np.float32).reshape(len(is_bare), len(monitors))
    return Wide(_possible(table, monitors, rssi), labels, _data_rows(labels, is_bare))


def _data_rows(labels: dict[str, list[str]], is_bare: list[bool]) -> Ints:
    """Where all other rows have a label, a row of bare separators is a blank one and not a fingerprint."""
    filled = np.flatnonzero(np.logical_not(is_bare))
    has_label = np.array([any(cells) for cells in zip(*labels.values(), strict=True)], dtype=bool)
    return filled if labels and len(filled) and has_label[filled].all() else np.arange(len(is_bare))


def _possible(table: Table, monitors: tuple[str, ...], rssi: Levels) -> Fingerprints:
    """Without impossible levels. Something was measured there, so they are no evidence either way."""
    impossible = rssi == numbers.IMPOSSIBLE
    if not impossible.any():
        return Fingerprints(monitors, rssi)
    row, column = divmod(int(impossible.argmax()), len(monitors))
    first = f"the first in {table.place(row)}, column {monitors[column]!r}"
    if not heard(rssi).any():
        raise BadInputError(f"every level is impossible, {first}; levels are negative dBm, such as -67")
    table.warnings.append(f"dropped {counted(int(impossible.sum()), 'impossible level')}, {first}")
    rssi[impossible] = NOT_LISTENING
    # A column that is mostly other numbers, such as an id, is no monitor's.
    kept = heard(rssi).any(axis=0) | (impossible.mean(axis=0) < 0.5)
    if kept.all():
        return Fingerprints(monitors, rssi)
    table.warnings.append(f"left out columns with no possible level: {listed(compress(monitors, ~kept))}")
    return Fingerprints(tuple(compress(monitors, kept)), np.ascontiguousarray(rssi[:, kept]))


def positions(table: Table, cells: dict[str, list[str]], x: str, y: str) -> Floats:
    """The label columns of these names, as (rows, 2)."""
    metres = numbers.metres_parser(cells[x] + cells[y], decimal_comma_likely=table.decimal_comma_likely)
    xy = np.column_stack([table.parsed(axis, cells[axis], metres) for axis in (x, y)])
    if len(halves := np.flatnonzero(np.isnan(xy).sum(axis=1) == 1)):
        place = table.place(int(halves[0]))
        raise BadInputError(f"{place} has only one of {x} and {y}; give both or neither")
    return xy


def match_monitors(names: Sequence[str], known: Iterable[str]) -> tuple[str, ...]:
    """Column names as `known` spells them, where only case or spaces differ and nothing else can be meant."""
    spelling = respelled(names, known)
    claims = Counter(spelling.values())
    return tuple(spelling[name] if claims[spelling[name]] == 1 else name for name in names)


def check_overlap(kind: str, names: Collection[str], monitors: Collection[str]) -> list[str]:
    """Refuses a table that shares no monitor with the survey. Returns a warning about any that it adds."""
    known = set(monitors)
    unknown = [name for name in names if name not in known]
    if len(unknown) == len(names):
        raise BadInputError(
            f"the {kind} share no monitor with the survey: they have {listed(names)}, "
            f"and it has {listed(monitors)}"
        )
    return [f"the survey has no monitor named {listed(unknown)}"] if unknown else []


def name_array(names: Sequence[str]) -> Names:
    if max(map(len, names), default=0) * len(names) > MAX_NAME_ARRAY_CHARACTERS:
        raise TooLargeError("the table has too many rows for names this long; split it, or shorten them")
    return np.array(names, dtype=np.str_)
