"""The queries table: fingerprints to locate."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from roomprint.science.data.columns import LABELS, check_overlap, match_monitors
from roomprint.science.data.fingerprints import Fingerprints, heard
from roomprint.tables.sources import source_of
from roomprint.tables.wide import read_wide
from roomprint_shared.memory import check_fits
from roomprint_shared.tables.names import listed
from roomprint_shared.tables.table import Table, about

# Each query is given a level for every monitor of the survey, however few columns its table has.
_CELL_BYTES: Final = 4


def read_queries(source: Any, monitors: Sequence[str] | None = None) -> Fingerprints:
    """Every query in order, even one that heard nothing.

    Given the survey's `monitors`, columns take their spelling, and a table with none of them is refused.
    """
    with about(source := source_of(source)) as warn:
        table = Table(source, LABELS)
        check_fits("locating these queries", table.likely_rows * len(monitors or ()) * _CELL_BYTES)
        wide = read_wide(table, monitors or ())
        names = wide.fingerprints.monitors
        if monitors is not None:
            names = match_monitors(names, monitors)
            table.warnings += check_overlap("queries", names, monitors)
        rssi = wide.fingerprints.rssi[wide.rows]
        shared = np.isin(names, names if monitors is None else monitors)
        if silent := (np.flatnonzero(~(heard(rssi) & shared).any(axis=1)) + 1).tolist():
            rows = f"row{'s' if len(silent) > 1 else ''} {listed(silent)}"
            table.warnings.append(f"no monitor of the survey has a level in {rows}")
        warn(table.warnings)
        return Fingerprints(names, rssi)
