"""What the readers take: a path, a file's bytes, an open file, or a DataFrame."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.frames import columns_of, is_missing, texts_of
from roomprint.science.data.inputs import is_empty
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import csv_text
from roomprint_shared.tables.files import Source


def source_of(table: Any) -> Source:
    """A path or bytes. A DataFrame is written out as CSV, so that it is read exactly as its file would be."""
    if isinstance(table, str | os.PathLike):
        return Path(table)
    if isinstance(table, bytes):
        return table
    if (columns := columns_of(table)) is not None:
        return csv_text(list(columns), zip(*map(_cells, columns.values()), strict=True)).encode()
    if hasattr(table, "read"):
        content = table.read()
        return content.encode() if isinstance(content, str) else bytes(content)
    raise BadInputError(
        f"a table is a path or a DataFrame, and not of the type {type(table).__name__}; "
        "for an array of levels, use Survey.of"
    )


def _cells(column: NDArray[Any]) -> list[str]:
    if column.dtype.kind != "f":
        return list(texts_of(column).tolist())
    # A column of levels has few distinct values, and each is spelled once.
    distinct, which = np.unique(column, return_inverse=True)
    texts = texts_of(distinct).astype(object)[which]
    texts[is_missing(column) & ~is_empty(column.astype(np.float32))] = "-"
    return list(texts.tolist())
