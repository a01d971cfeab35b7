"""The monitors table: each monitor's zone, its position, or both."""

from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import Any

from roomprint.science.data.columns import match_monitors
from roomprint.science.data.layout import Layout, MonitorZone, Placement
from roomprint.tables.sources import source_of
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import names, numbers
from roomprint_shared.tables.table import Table, about

_COLUMNS = ("monitor", "zone", "floor", "x", "y")


def read_monitors(source: Any, known: Sequence[str] = ()) -> Layout:
    """A table of `monitor` and any of `zone, floor, x, y`. Names take the spelling of `known` monitors."""
    with about(source := source_of(source)) as warn:
        table = Table(source, _COLUMNS)
        table.adopt_synonyms()
        given = table.labels.keys()
        if "monitor" not in given or ("x" in given) != ("y" in given) or not given & {"zone", "x"}:
            raise BadInputError(
                "a table of monitors needs a column 'monitor', and 'zone', or 'x' and 'y', or all three"
            )
        rows = _rows(table)
        spelled = match_monitors([row[0] for row in rows], known)
        if repeated := sorted(name for name, count in Counter(spelled).items() if count > 1):
            raise BadInputError(f"{names.listed(repeated)} has more than one row")
        if known and set(spelled).isdisjoint(known):
            raise BadInputError(f"it names none of the survey's monitors, which are {names.listed(known)}")
        rows = [(name, *row[1:]) for name, row in zip(spelled, rows, strict=True)]
        unknown = [name for name, zone, _, x, _ in rows if not zone and isnan(x)]
        if len(unknown) == len(rows):
            raise BadInputError("no monitor in the table has a zone or a position")
        warn(table.warnings + [f"{names.listed(unknown)} has no zone and no position"] * bool(unknown))
        return Layout(
            monitors=tuple(Placement(name, floor, x, y) for name, _, floor, x, y in rows if not isnan(x)),
            monitor_zones=tuple(MonitorZone(name, zone, floor) for name, zone, floor, _, _ in rows if zone),
        )


def _rows(table: Table) -> list[tuple[str, str, str, float, float]]:
    """Each row's monitor, zone, floor, x and y. What it leaves empty is "" or NaN."""
    rows = list(table.rows())
    cells = {column: [""] * len(rows) for column in _COLUMNS}
    cells |= {column: [row[position] for row in rows] for column, position in table.labels.items()}
    metres = numbers.metres_parser(cells["x"] + cells["y"], decimal_comma_likely=table.decimal_comma_likely)
    monitors, zones, floors = (_named(table, column, cells[column]) for column in _COLUMNS[:3])
    xs, ys = (table.parsed(axis, cells[axis], metres) for axis in "xy")
    for index, (name, x, y) in enumerate(zip(monitors, xs, ys, strict=True)):
        if not name or isnan(x) != isnan(y):
            raise BadInputError(f"{table.place(index)} needs a monitor, and both x and y or neither")
    return list(zip(monitors, zones, floors, xs, ys, strict=True))


def _named(table: Table, column: str, cells: list[str]) -> list[str]:
    found = table.parsed(column, cells, names.name)
    usual = names.variant_spellings(found)
    return [usual.get(name, name) for name in found]
