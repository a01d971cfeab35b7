"""Reading an asset register: a table with a row for each device."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

from roomprint_shared.errors import BadInputError, TooLargeError
from roomprint_shared.tables import names
from roomprint_shared.tables.files import Source
from roomprint_shared.tables.table import Table
from roomprint_shared.tables.writing import unguarded

# The site's other writers wait while a table is imported, so this keeps it to seconds.
MAX_DEVICES: Final = 2_000
# Other headings for a column, as `names.folded` spells them.
_SYNONYMS: Final = {
    "name": ("device", "devicename", "device_name", "asset", "assetname", "asset_name"),
    "address": ("mac", "macaddress", "mac_address", "beacon"),
    "type": ("category", "devicetype", "device_type", "assettype", "asset_type"),
    "tags": ("labels",),
    "away_after_s": ("awayafters", "awayafter"),
    "notes": ("note", "comment", "comments", "description"),
}
# An export has these too. They are the server's to say, so they are passed over without a warning.
_STATUS: Final = ("has_irk", "state", "zone", "last_seen", "battery_percent", "battery_volts", "battery_time")
_TRUTHS: Final = dict.fromkeys(("true", "yes", "y", "x", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0", ""), False
)


@dataclass
class DeviceRow:
    """One row: the fields that it sets, and the faults of the cells that could not be read."""

    place: str
    fields: dict[str, object] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def _flag(cell: str) -> bool:
    if (truth := _TRUTHS.get(cell.strip().lower())) is None:
        raise ValueError("must be yes or no")
    return truth


def _seconds(cell: str) -> float | None:
    """10,800 and 10.800 are refused, since either may be three hours or eleven seconds."""
    if not re.fullmatch(r"(?!\d\d?[.,]\d{3}$)(\d+([.,]\d+)?)?", text := cell.strip()):
        raise ValueError("must be a number of seconds, such as 600")
    return float(text.replace(",", ".")) if text else None


def _text(cell: str) -> str | None:
    return names.name(cell) or None


_PARSERS: Final[dict[str, Callable[[str], object]]] = {
    "name": _text,
    "address": _text,
    "irk": _text,
    "type": _text,
    "tags": lambda cell: [tag for tag in map(_text, re.split("[,;\r\n]", unguarded(cell))) if tag],
    "notes": unguarded,
    "fixture": _flag,
    "carried": _flag,
    "away_after_s": _seconds,
}


def read_devices(source: Source) -> tuple[list[DeviceRow], list[str]]:
    """The rows, and warnings about the whole table. No message repeats a cell, which may hold an IRK."""
    table = Table(
        source, {*_PARSERS, *_STATUS, *(other for others in _SYNONYMS.values() for other in others)}
    )
    unused = {heading: at for heading, at in table.labels.items() if heading not in _STATUS}
    columns = {}
    for column in _PARSERS:
        if heading := next((each for each in (column, *_SYNONYMS.get(column, ())) if each in unused), None):
            columns[column] = unused.pop(heading)
    if "name" not in columns:
        raise BadInputError(f"the table needs a column 'name', and may have {', '.join(list(_PARSERS)[1:])}")
    rows = []
    for index, cells in enumerate(table.rows()):
        if index == MAX_DEVICES:
            raise TooLargeError(f"a table of devices has at most {MAX_DEVICES:,} rows; split it")
        rows.append(row := DeviceRow(table.place(index)))
        for column, position in columns.items():
            try:
                row.fields[column] = _PARSERS[column](cells[position])
            except ValueError as error:
                row.faults.append(f"the column {column!r} {error}")
    if not rows:
        raise BadInputError("the table has no rows below its header")
    left_out = [*unused, *table.others]
    return rows, table.warnings + [f"left out the columns {names.listed(left_out)}"] * bool(left_out)
