"""Zones' polygons, as a table."""

from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from typing import Any

from roomprint.science.data.layout import Point, Zone
from roomprint.tables.sources import source_of
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import names, numbers
from roomprint_shared.tables.table import Table, about


def read_zones(source: Any) -> tuple[Zone, ...]:
    """A table of `zone, x, y` and optionally `floor`: a row per corner, in order, or two for a rectangle."""
    with about(source := source_of(source)) as warn:
        table = Table(source, ("zone", "floor", "x", "y"))
        corners: defaultdict[tuple[str, str], list[Point]] = defaultdict(list)
        for name, floor, x, y in _corners(table):
            corners[name, floor].append((x, y))
        warn(table.warnings)
        return tuple(_zone(name, floor, points) for (name, floor), points in corners.items())


def _corners(table: Table) -> Iterator[tuple[str, str, float, float]]:
    table.adopt_synonyms()
    if missing := [column for column in ("zone", "x", "y") if column not in table.labels]:
        raise BadInputError(
            f"a table of zones needs columns 'zone', 'x' and 'y'; it lacks {names.listed(missing)}"
        )
    rows = list(table.rows())
    if not rows:
        raise BadInputError("the table has no zones")
    cells = {column: [row[position] for row in rows] for column, position in table.labels.items()}
    metres = numbers.metres_parser(cells["x"] + cells["y"], decimal_comma_likely=table.decimal_comma_likely)
    named, floors = (
        table.parsed(column, cells.get(column, [""] * len(rows)), names.name) for column in ("zone", "floor")
    )
    usual = names.variant_spellings(named) | names.variant_spellings(floors)
    xs, ys = (table.parsed(axis, cells[axis], metres) for axis in "xy")
    for index, (name, floor, x, y) in enumerate(zip(named, floors, xs, ys, strict=True)):
        if not name or isnan(x) or isnan(y):
            raise BadInputError(f"{table.place(index)} needs a zone, an x and a y")
        yield usual.get(name, name), usual.get(floor, floor), x, y


def _zone(name: str, floor: str, corners: list[Point]) -> Zone:
    if len(corners) == 2:
        (left, top), (right, bottom) = corners
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    zone = Zone(name, floor, tuple(corners))
    if len(set(corners)) < 3 or not zone.shape.is_valid:
        raise BadInputError(
            f"zone {name!r} is no polygon: give its corners in order around it, "
            "or two opposite ones of a rectangle"
        )
    return zone
