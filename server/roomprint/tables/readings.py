"""The readings table, as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roomprint.science.data.columns import check_overlap
from roomprint.science.data.fingerprints import Readings
from roomprint.tables.sources import source_of
from roomprint.tables.wide import name_array
from roomprint_shared.tables import reading_rows
from roomprint_shared.tables.names import respelled
from roomprint_shared.tables.table import about


def read_readings(source: Any, monitors: Sequence[str] | None = None) -> Readings:
    """The usable readings, in order of time.

    Given the survey's `monitors`, names take their spelling, and a table with none of them is refused.
    """
    rows = reading_rows(source := source_of(source))
    with about(source) as warn:
        spelling = respelled(dict.fromkeys(row.monitor for row in rows), monitors or ())
        if monitors is not None:
            warn(check_overlap("readings", dict.fromkeys(spelling.values()), monitors))
        return Readings(
            time=np.array([row.time for row in rows], dtype=np.float64),
            monitor=name_array([spelling[row.monitor] for row in rows]),
            device=name_array([row.device for row in rows]),
            rssi=np.array([row.rssi for row in rows], dtype=np.float32),
            channel=np.array([row.channel or 0 for row in rows], dtype=np.int64),
        )
