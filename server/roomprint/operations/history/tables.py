"""An answer of many rows, held as columns. To make an object of each row would cost more than all else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from pydantic_core import to_json

from roomprint.science.data.fingerprints import Ints

Row = TypeVar("Row", bound=BaseModel)


class Column(NamedTuple):
    """Row i has `values[indices[i]]`, so that a value is written out once however many rows have it."""

    values: Sequence[Any]
    indices: Ints

    def cells(self) -> NDArray[np.object_]:
        """Each row's value."""
        return np.array(self.values, object)[self.indices]


def floats(numbers: ArrayLike, digits: int | None = None) -> Column:
    """A column of an array's numbers, with its values in order. NaN is null."""
    exact = np.asarray(numbers, float).ravel()
    known = ~np.isnan(exact)
    distinct, found = np.unique(
        exact[known] if digits is None else exact[known].round(digits), return_inverse=True
    )
    indices = np.full(len(exact), len(distinct))
    indices[known] = found
    return Column([*distinct.tolist(), None], indices)


def integers(numbers: ArrayLike) -> Column:
    """The same, of whole numbers."""
    values, indices = floats(numbers)
    return Column([*map(int, values[:-1]), None], indices)


@dataclass(frozen=True)
class AnswerTable(Generic[Row]):
    """A column for each of the model's fields, and what the answer says beside its rows."""

    model: type[Row]
    columns: Mapping[str, Column]
    beside: Mapping[str, Any]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).indices)

    def rows(self, most: int | None = None) -> list[Row]:
        """The rows as objects, or only the first so many."""
        cells = zip(*(column.cells()[:most] for column in self.columns.values()), strict=True)
        return [self.model(**dict(zip(self.columns, row, strict=True))) for row in cells]

    def json(self, name: str) -> str:
        """The answer, with the rows in its field `name`."""
        fields = list(self.model.model_fields)
        parts = np.empty((len(self), len(fields)), object)
        for number, field in enumerate(fields):
            values, indices = self.columns[field]
            key = f',"{field}":' if number else f'}},{{"{field}":'
            parts[:, number] = Column([key + text for text in _as_json(values)], indices).cells()
        pieces = parts.ravel().tolist()
        opening = f'{to_json(self.beside).decode()[:-1]},"{name}":['
        if not pieces:
            return opening + "]}"
        pieces[0] = opening + pieces[0].removeprefix("},")
        pieces.append("}]}")
        return "".join(pieces)


def _as_json(values: Sequence[Any]) -> list[str]:
    # JSON escapes a line break within a string, so each line is one value.
    return to_json(values, indent=0).decode()[2:-2].split(",\n")
