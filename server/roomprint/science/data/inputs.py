"""The one conversion of a user's levels, whether array, list or DataFrame, by the rules of a table's cells.

NaN is an empty cell here, and so means not heard. Only the public functions call this. Everything behind them
takes `Levels`, in which any NaN means not listening.
"""

import warnings
from collections.abc import Collection, Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.columns import (
    LABELS,
    MISWRITTEN,
    TEXT,
    check_overlap,
    filler,
    has_dbm,
    is_monitor,
    level_or_text,
    match_monitors,
)
from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING, Fingerprints, Levels, Mask
from roomprint.science.data.frames import Columns, cells_of, columns_of, is_missing, texts_of
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import names, numbers
from roomprint_shared.tables.table import Memo, is_reserved
from roomprint_shared.wire import WEAKEST_DBM

_NOT_LISTENING_BITS: Final = np.float32(NOT_LISTENING).view(np.uint32)


def levels_of(table: Any, monitors: Sequence[str] | None = None) -> Levels:
    """(fingerprints, monitors). Named columns are matched to `monitors`; others must be in their order.

    >>> levels_of([[-50, float("nan"), 100, "-"]]).tolist()
    [[-50.0, -inf, -inf, nan]]
    """
    found, values = numbers_of(table, monitors)
    levels = in_dbm(values)
    if found is not None and monitors is not None:
        return Fingerprints(found, levels).levels_at(monitors)
    if monitors is not None and not levels.size:
        return np.empty((0, len(monitors)), np.float32)
    if levels.ndim > 2:
        raise BadInputError(f"levels need a row for each fingerprint; these have {levels.ndim} dimensions")
    levels = levels.reshape(-1, 1) if levels.ndim == 1 and len(monitors or ()) == 1 else np.atleast_2d(levels)
    if monitors is not None and levels.shape[1] != len(monitors):
        raise BadInputError(
            f"levels need a row for each fingerprint and a column for each of the {len(monitors)} monitors "
            f"({names.listed(monitors)}); these have {names.counted(levels.shape[1], 'column')}"
        )
    return levels


def numbers_of(table: Any, monitors: Sequence[str] | None = None) -> tuple[tuple[str, ...] | None, Levels]:
    """The monitors' columns with their names, if they have any. The numbers are still as they were given."""
    if isinstance(table, str | bytes) or hasattr(table, "__fspath__"):
        raise BadInputError("this takes levels and not a file; read it with roomprint.tables.read_queries")
    if isinstance(table, Fingerprints):
        columns: Columns | None = dict(zip(table.monitors, table.levels_at(table.monitors).T, strict=True))
    elif (columns := columns_of(table)) and not _is_unnamed(columns, monitors or ()):
        columns = _without_labels(columns, monitors or ())
        columns = _monitors_among(columns) if monitors is None else columns
    else:
        return None, _numbers(np.column_stack(list(columns.values())) if columns else _rectangular(table))
    if not columns:
        raise BadInputError("the table has no monitor columns")
    if monitors is not None:
        columns = _matched(columns, monitors)
    return tuple(columns), np.column_stack([_numbers(cells, name) for name, cells in columns.items()])


def in_dbm(values: Levels, known_filler: float | None = None) -> Levels:
    """Numbers as levels: NaN, placeholders and fillers are not heard, impossible levels not listening."""
    levels = as_cells(values)
    if (impossible := levels == numbers.IMPOSSIBLE).any():
        example = f"such as {values[impossible][0]:g}"
        if not has_dbm(levels):
            raise BadInputError(
                f"these numbers, {example}, are no levels; levels are negative dBm, such as -67"
            )
        count = names.counted(int(impossible.sum()), "impossible level")
        warnings.warn(f"dropped {count}, {example}", stacklevel=2)
        levels[impossible] = NOT_LISTENING
    if (value := known_filler or filler(levels)) is not None:
        levels[levels == value] = NOT_HEARD
    return levels


def as_cells(values: Levels) -> Levels:
    """What `numbers.level` makes of each number."""
    levels = np.where(is_empty(values), np.float32(NOT_HEARD), values)
    other = (values < WEAKEST_DBM) | (values >= 0)
    distinct, which = np.unique(values[other], return_inverse=True)
    levels[other] = np.array(list(map(numbers.level_of_number, distinct.tolist())), np.float32)[which]
    return levels


def is_empty(values: Levels) -> Mask:
    """Where there is any NaN but `NOT_LISTENING`."""
    return np.asarray(np.isnan(values) & (values.view(np.uint32) != _NOT_LISTENING_BITS))


def _is_unnamed(columns: Columns, monitors: Collection[str]) -> bool:
    """Whether the names are those that pandas or polars give to an array's columns."""
    numbered = all(name in (f"{at}", f"column_{at}") for at, name in enumerate(columns))
    return numbered and bool(monitors) and not columns.keys() <= set(monitors)


def _without_labels(columns: Columns, monitors: Collection[str]) -> Columns:
    kept = {}
    for heading, cells in columns.items():
        if heading.startswith("'") and is_reserved(heading, LABELS):
            kept[heading[1:]] = cells
        elif heading in monitors or names.folded(heading) not in LABELS:
            kept.setdefault(names.name(heading), cells)
    return kept


def _monitors_among(columns: Columns) -> Columns:
    """Leaves out the columns of other data, such as notes and ids, as reading a table does."""
    levels = {
        name: as_cells(cells.astype(np.float32))
        if cells.dtype.kind in "fiu"
        else np.array(list(map(Memo(level_or_text).__getitem__, texts_of(cells).tolist())), np.float32)
        for name, cells in columns.items()
    }
    if any(map(has_dbm, levels.values())):
        return {name: columns[name] for name in columns if is_monitor(name, levels[name], known=False)}
    is_text = {name for name in columns if np.isin(levels[name], (TEXT, MISWRITTEN)).all()}
    return {name: columns[name] for name in columns if name not in is_text and not is_reserved(name, LABELS)}


def _matched(columns: Columns, monitors: Sequence[str]) -> Columns:
    spelled = match_monitors(list(columns), monitors)
    check_overlap("columns", spelled, monitors)
    known = set(monitors)
    return {name: cells for name, cells in zip(spelled, columns.values(), strict=True) if name in known}


def _rectangular(table: Any) -> NDArray[Any]:
    try:
        return np.atleast_1d(cells_of(table))
    except ValueError as error:
        raise BadInputError(
            "the fingerprints differ in length; each needs a cell for every monitor"
        ) from error


def _numbers(cells: NDArray[Any], column: str = "") -> Levels:
    if cells.dtype.kind not in "fiuOU":
        kind = "Complex" if cells.dtype.kind == "c" else cells.dtype.name  # as scikit-learn words it
        raise BadInputError(f"{kind} data not supported; levels are numbers in dBm, such as -67")
    try:
        return cells.astype(np.float32)
    except (TypeError, ValueError):  # some are text, or pandas' NA
        values, parse, missing = np.full(cells.shape, np.nan, np.float32), Memo(_number), is_missing(cells)
    for at, cell in np.ndenumerate(cells):
        try:
            if isinstance(cell, float | np.floating) or not missing[at]:
                values[at] = parse[cell] if isinstance(cell, str) else cell
        except ValueError as error:
            where = f"row {at[0] + 1}, column {column!r}" if column else f"the cell at {list(at)}"
            raise BadInputError(f"{where}: {str(cell)!r} is not a level in dBm, such as -67") from error
    return values


def _number(cell: str) -> float:
    text = numbers.plain(cell, "dbm")
    return NOT_LISTENING if text == "-" else np.nan if numbers.is_missing(text) else numbers.number(text)
