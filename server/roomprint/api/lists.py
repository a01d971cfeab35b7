"""Answering a list as JSON or, with `?format=csv`, as a table that a spreadsheet or a BI tool can load."""

from collections.abc import Iterable
from typing import Any, Final
from zoneinfo import ZoneInfo

from fastapi import Response
from pydantic import BaseModel

from roomprint.api.files import download
from roomprint.operations.schema import UNIX_TIME
from roomprint.operations.site.times import iso_time
from roomprint_shared.tables.writing import csv_text

# A route's `responses`, beside its `response_model`. Its query derives from `ListQuery`.
ALSO_CSV: Final[dict[int | str, dict[str, Any]]] = {200: {"content": {"text/csv": {}}}}


def csv_download(name: str, model: type[BaseModel], rows: Iterable[BaseModel], zone: ZoneInfo) -> Response:
    """The file NAME.csv, with a column for each of the model's fields.

    A field of the type `UnixTime` is written in ISO 8601 with the zone's offset, and null as an empty cell.
    """
    columns = [*model.model_fields, *model.model_computed_fields]
    times = {name for name, field in model.model_fields.items() if UNIX_TIME in field.metadata}

    def cell(row: BaseModel, column: str) -> object:
        value = getattr(row, column)
        if isinstance(value, list):
            return "; ".join(map(str, value))
        return iso_time(value, zone) if column in times and value is not None else value

    table = csv_text(
        columns, ([cell(row, column) for column in columns] for row in rows), for_spreadsheet=True
    )
    return download(table, "text/csv", f"{name}.csv")
