"""The track table: where devices were, as `roomprint track` prints it or as someone noted it."""

from typing import Any, Final

import numpy as np

from roomprint.science.data.tracks import Track
from roomprint.tables.sources import source_of
from roomprint.tables.wide import name_array, positions
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import names
from roomprint_shared.tables.table import Table, about
from roomprint_shared.tables.times import time_parser

_COLUMNS: Final = ("time", "device", "zone", "x", "y")


def read_track(source: Any) -> Track:
    """A table of `time`, `device`, and `zone` or `x` and `y`. Other columns are ignored."""
    with about(source := source_of(source)) as warn:
        table = Table(source, _COLUMNS)
        table.adopt_synonyms()
        given = table.labels.keys()
        if not given >= {"time", "device"} or ("x" in given) != ("y" in given) or not given & {"zone", "x"}:
            raise BadInputError(
                "a track needs the columns 'time' and 'device', and 'zone' or 'x' and 'y'; "
                f"this one has {names.listed([*given, *table.others])}"
            )
        rows = list(table.rows())
        cells = {column: [""] * len(rows) for column in _COLUMNS}
        cells |= {column: [row[position] for row in rows] for column, position in table.labels.items()}
        time = np.array(table.parsed("time", cells["time"], time_parser(cells["time"])))
        device, zone = (name_array(table.parsed(key, cells[key], names.name)) for key in ("device", "zone"))
        if len(lacking := np.flatnonzero(np.isnan(time) | (device == ""))):
            raise BadInputError(f"{table.place(int(lacking[0]))} needs a time and a device")
        warn(table.warnings)
        return Track(time, device, zone, positions(table, cells, "x", "y"))
