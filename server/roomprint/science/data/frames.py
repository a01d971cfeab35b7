"""DataFrames in and out. Narwhals speaks to pandas, polars and PyArrow, so that none of them is needed.

It is imported where it is used, since a server has no DataFrames.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed

Library = Literal["pandas", "polars", "pyarrow"]
Columns = dict[str, NDArray[Any]]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def columns_of(table: Any) -> Columns | None:
    """The columns of a DataFrame, dictionary or structured array, by name. None for anything else.

    A row of a pandas DataFrame, or a dictionary of single values, is a table of one row.
    """
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_pandas_dataframe(table):
        # A named index is a column that `set_index` has moved.
        moved = [name for name in table.index.names if name is not None and name not in table.columns]
        table = table.reset_index(moved) if moved else table
        pairs = list(table.items())
    elif isinstance(table, Mapping) or nw.dependencies.is_pandas_series(table):
        pairs = list(table.items())
    elif isinstance(table, np.ndarray) and table.dtype.names:
        pairs = [(name, table[name]) for name in table.dtype.names]
    elif isinstance(frame := nw.from_native(table, pass_through=True), nw.DataFrame | nw.LazyFrame):
        pairs = list((frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_dict().items())
    else:
        return None
    if repeated := [name for name, count in Counter(str(name) for name, _ in pairs).items() if count > 1]:
        raise BadInputError(f"more than one column is named {listed(repeated)}")
    columns = {str(name): np.atleast_1d(cells_of(cells)) for name, cells in pairs}
    if len({cells.shape for cells in columns.values()}) > 1:
        raise BadInputError("the columns differ in length")
    return columns


def refuses_tables(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a public function say what to do when it is given a table or a path for a survey."""

    @wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        import narwhals.stable.v2 as nw

        is_raw = any(
            isinstance(first, str | np.ndarray) or hasattr(first, "__fspath__") for first in args[:1]
        )
        if is_raw or any(map(nw.dependencies.is_into_dataframe, (*args, *kwargs.values()))):
            raise BadInputError(
                f"{function.__name__} takes no DataFrame, array or path; read it first with read_survey, "
                "read_readings or read_track of roomprint.tables, or with Survey.of"
            )
        return function(*args, **kwargs)

    return checked


def cells_of(values: Any) -> NDArray[Any]:
    """Values as an array, in which a missing one is None, NaN or NA. Numbers among text stay numbers."""
    import narwhals.stable.v2 as nw

    series = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, nw.Series):
        return np.asarray(series.to_numpy())
    if np.ma.isMaskedArray(values):
        return np.array(values.tolist(), object)
    cells = np.asarray(values)
    return (
        np.array(values, object) if cells.dtype.kind == "U" and not isinstance(values, np.ndarray) else cells
    )


def is_missing(cells: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a cell is None, NaN, NaT or pandas' NA."""
    if cells.dtype != object:
        return np.asarray(cells != cells)
    # NA is neither equal nor unequal to itself.
    found = [
        cell is None or not isinstance(same := cell == cell, bool | np.bool_) or not same
        for cell in cells.flat
    ]
    return np.array(found, bool).reshape(cells.shape)


def texts_of(values: Any) -> NDArray[np.str_]:
    """Values as a table would spell them, with "" for a missing one.

    pandas turns whole numbers into floats where one is missing, so those lose their ".0" again.

    >>> texts_of([101.0, float("nan"), None]).tolist()
    ['101', '', '']
    """
    cells = cells_of(values)
    if cells.dtype.kind == "U":
        return cells
    missing = is_missing(cells)
    texts = cells.astype(np.str_)
    if all(isinstance(cell, float | np.floating) and cell.is_integer() for cell in cells[~missing]):
        texts = np.char.replace(texts, ".0", "") if texts.size else texts
    return np.where(missing, "", texts)


def frame_of(columns: Mapping[str, ArrayLike], library: Library) -> Any:
    """A DataFrame of that library, in which "" and NaN are missing values."""
    import narwhals.stable.v2 as nw

    cells = {name: np.asarray(values) for name, values in columns.items()}
    frame = nw.from_dict(cells, backend=library)
    known = [
        nw.when(nw.col(name) != "" if values.dtype.kind == "U" else ~nw.col(name).is_nan()).then(nw.col(name))
        for name, values in cells.items()
        if values.dtype.kind in "Uf"
    ]
    return frame.with_columns(known).to_native()
