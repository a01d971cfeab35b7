"""UJIIndoorLoc (Torres-Sospedra et al., IPIN 2014), as published."""

from pathlib import Path
from typing import Final

from roomprint.science.data.survey import Survey
from roomprint.tables.wide import positions, read_wide
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import numbers
from roomprint_shared.tables.names import listed
from roomprint_shared.tables.table import Table, about
from roomprint_shared.tables.times import time_parser

# South-west of the campus. Fixed, so that the training and validation files share their coordinates.
ORIGIN: Final = (-7_700.0, 4_864_700.0)
_NEEDED: Final = ("longitude", "latitude", "floor", "buildingid", "spaceid", "phoneid", "timestamp")
_UNUSED: Final = ("relativeposition", "userid")


def read_uji(path: Path) -> Survey:
    """Every row of one of the data set's files; of its training file, if `path` is the folder."""
    path = _training_file(path) if path.is_dir() else path
    with about(path) as warn:
        table = Table(path, _NEEDED + _UNUSED)
        if missing := [column.upper() for column in _NEEDED if column not in table.labels]:
            raise BadInputError(f"this is no UJIIndoorLoc file: it has no column {listed(missing)}")
        wide = read_wide(table)
        cells = wide.labels
        building, storey, space, phone = (
            table.parsed(column, cells[column], _identifier)
            for column in ("buildingid", "floor", "spaceid", "phoneid")
        )
        floors = [f"b{b}f{f}" if b and f else "" for b, f in zip(building, storey, strict=True)]
        survey = Survey.from_levels(
            wide.fingerprints.monitors,
            wide.fingerprints.rssi,
            # Space numbers repeat on every floor, and the validation file has only space 0: none.
            zone=[f"{f}-{s}" if s not in ("", "0") else "" for f, s in zip(floors, space, strict=True)],
            floor=floors,
            xy=(positions(table, cells, "longitude", "latitude") - ORIGIN).round(2),
            device=[number and f"phone{number}" for number in phone],
            time=table.parsed("timestamp", cells["timestamp"], time_parser(cells["timestamp"])),
        )
        warn(table.warnings)
        return survey.take(wide.rows)


def _training_file(folder: Path) -> Path:
    found = sorted(path for path in folder.iterdir() if path.name.lower().startswith("trainingdata."))
    if not found:
        raise BadInputError(f"{folder} has no trainingData.csv; unpack the data set there, or name a file")
    return found[0]


def _identifier(cell: str) -> str:
    if not cell:
        return ""
    value = numbers.number(numbers.plain(cell))
    if not value.is_integer():
        raise ValueError("is not a whole number")
    return str(int(value))
