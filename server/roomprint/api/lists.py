"""Answering a list as JSON or, with `?format=csv`, as a table that a spreadsheet or a BI tool can load."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Final
from zoneinfo import ZoneInfo

from fastapi import Response
from pydantic import BaseModel

from roomprint.api.files import download
from roomprint.operations.history.tables import AnswerTable, Column
from roomprint.operations.schema import UNIX_TIME
from roomprint.operations.site.times import iso_time
from roomprint_shared.tables.writing import csv_text

# A route's `responses`, beside its `response_model`. Its query derives from `ListQuery`.
ALSO_CSV: Final[dict[int | str, dict[str, Any]]] = {200: {"content": {"text/csv": {}}}}


def csv_download(name: str, model: type[BaseModel], rows: Iterable[BaseModel], zone: ZoneInfo) -> Response:
    """The file NAME.csv, with a column for each of the model's fields.

    A field of the type `UnixTime` is written in ISO 8601 with the zone's offset, and null as an empty cell.
    """
    columns, times = [*model.model_fields, *model.model_computed_fields], _times(model)
    cells = ([_cell(getattr(row, column), column in times, zone) for column in columns] for row in rows)
    return download(csv_text(columns, cells, for_spreadsheet=True), "text/csv", f"{name}.csv")


def table_download(name: str, table: AnswerTable[Any], zone: ZoneInfo) -> Response:
    """The same of an `AnswerTable`."""
    fields, times, columns = list(table.model.model_fields), _times(table.model), []

    def text(value: Any, is_time: bool) -> str:
        if isinstance(value, str):  # only a name may need quoting or guarding
            return csv_text([value], (), for_spreadsheet=True).removesuffix("\n")
        return "" if value is None else str(_cell(value, is_time, zone))

    for field in fields:
        values, indices = table.columns[field]
        columns.append(Column([text(value, field in times) for value in values], indices).cells().tolist())
    lines = map(",".join, chain([fields], zip(*columns, strict=True)))
    return download("\n".join(lines) + "\n", "text/csv", f"{name}.csv")


def _times(model: type[BaseModel]) -> set[str]:
    return {name for name, field in model.model_fields.items() if UNIX_TIME in field.metadata}


def _cell(value: Any, is_time: bool, zone: ZoneInfo) -> object:
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return iso_time(value, zone) if is_time and value is not None else value
