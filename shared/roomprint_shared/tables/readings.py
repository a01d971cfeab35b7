"""The readings table: one RSSI of one device at one monitor per row."""

import math
from collections.abc import Iterator
from typing import Final, NamedTuple

from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import names, numbers
from roomprint_shared.tables.files import Source
from roomprint_shared.tables.table import Memo, Table, about
from roomprint_shared.tables.times import time_parser

_NEEDED: Final = ("time", "monitor", "device", "rssi")
_COLUMNS: Final = (*_NEEDED, "channel")


class ReadingRow(NamedTuple):
    """One usable row of a readings table, with `rssi` in dBm."""

    time: float  # Unix seconds
    monitor: str
    device: str
    rssi: float
    channel: int | None


def reading_rows(source: Source) -> list[ReadingRow]:
    """The usable readings, in order of time. What is dropped is counted in a logged warning."""
    with about(source) as warn:
        table = Table(source, _COLUMNS)
        table.adopt_synonyms()
        if missing := [column for column in _NEEDED if column not in table.labels]:
            found = names.listed([*table.labels, *table.others])
            raise BadInputError(f"the readings have no column {names.listed(missing)}; they have {found}")
        rows = sorted(_usable(table), key=lambda row: row.time)
        for variant, usual in names.variant_spellings(row.device for row in rows).items():
            table.warnings.append(f"the devices {variant!r} and {usual!r} are taken to be different")
        warn(table.warnings)
        if not rows:
            raise BadInputError("the table has no usable readings; levels are in dBm, such as -67")
        return rows


def _usable(table: Table) -> Iterator[ReadingRow]:
    cells: dict[str, list[str]] = {column: [] for column in table.labels}
    shared = Memo(str)  # one copy of each name, not one per row
    for row in table.rows():
        for column, position in table.labels.items():
            cells[column].append(shared[row[position]])
    levels = table.parsed("rssi", cells["rssi"], numbers.level)
    columns = zip(
        table.parsed("time", cells["time"], time_parser(cells["time"])),
        table.parsed("monitor", cells["monitor"], names.name),
        table.parsed("device", cells["device"], names.name),
        levels,
        table.parsed("channel", cells.get("channel") or [""] * len(levels), numbers.channel),
        strict=True,
    )
    cells.clear()
    impossible = levels.count(numbers.IMPOSSIBLE)
    unheard = -impossible
    for index, (time, monitor, device, rssi, channel) in enumerate(columns):
        if not math.isfinite(rssi):
            unheard += 1
        elif math.isnan(time) or not monitor or not device:
            lacking = "time" if math.isnan(time) else "device" if monitor else "monitor"
            raise BadInputError(f"{table.place(index)} has no {lacking}")
        else:
            yield ReadingRow(time, monitor, device, rssi, channel or None)
    if impossible:
        first = table.place(levels.index(numbers.IMPOSSIBLE))
        count = names.counted(impossible, "reading")
        table.warnings.append(f"dropped {count} with an impossible level, the first in {first}")
    if unheard:
        table.warnings.append(f"dropped {names.counted(unheard, 'reading')} with no level")
