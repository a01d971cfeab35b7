"""The survey table, read and written."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.columns import LABELS, is_named_otherwise, match_monitors
from roomprint.science.data.fingerprints import NOT_HEARD, Levels, Mask, Names, any_heard, heard
from roomprint.science.data.survey import Survey
from roomprint.tables.sources import source_of
from roomprint.tables.wide import name_array, positions, read_wide
from roomprint_shared.errors import BadInputError
from roomprint_shared.memory import check_fits
from roomprint_shared.tables import csv_text, names, numbers
from roomprint_shared.tables.files import Source
from roomprint_shared.tables.table import Table, about, is_reserved
from roomprint_shared.tables.times import time_parser
from roomprint_shared.tables.writing import guarded

# Somewhat under what building a map takes, so that nothing that fits is refused. We measured 55 bytes a cell
# on UJIIndoorLoc, and 500 a row on 200,000 made-up rows of one monitor.
_MAP_CELL_BYTES, _MAP_ROW_BYTES = 40, 400


def read_survey(source: Any, *, need_labels: bool = True) -> Survey:
    """The usable rows of a survey file or DataFrame. What is dropped is counted in a logged warning."""
    with about(source := source_of(source)) as warn:
        survey, warnings = parse_survey(source, need_labels=need_labels)
        warn(warnings)
        return survey


def parse_survey(
    data: Source, *, need_labels: bool = True, known_monitors: Collection[str] = ()
) -> tuple[Survey, list[str]]:
    """The usable rows, and warnings about the rest. With `need_labels`, a row needs a zone or a position.

    Columns that name `known_monitors` take their spelling, and are monitors' even if they are empty.
    """
    table = Table(data, LABELS)
    _check_columns(table)
    check_map_size("a map of this survey", table.likely_rows, len(table.others))  # before the slow part
    wide = read_wide(table, known_monitors)
    if need_labels and not table.labels.keys() & {"zone", "x"}:
        found = names.listed([*table.labels, *table.others])
        raise BadInputError(f"a survey needs a column 'zone', or columns 'x' and 'y'; this one has {found}")
    check_map_size("a map of this survey", *wide.fingerprints.rssi.shape)
    monitors = match_monitors(wide.fingerprints.monitors, known_monitors)
    survey = Survey.from_levels(monitors, wide.fingerprints.rssi, **_labels(table, wide.labels))
    survey = replace(survey.take(wide.rows), row=np.arange(1, len(wide.rows) + 1))
    survey = _keep(survey, any_heard(survey.rssi), "nothing heard", table.warnings)
    if need_labels:
        survey = _keep(survey, survey.has_zone | survey.has_position, "no zone or position", table.warnings)
    empty = compress(monitors, (survey.rssi == NOT_HEARD).all(axis=0))
    if silent := [name for name in empty if name not in known_monitors]:
        table.warnings.append(f"kept as monitors that heard nothing: {names.listed(silent)}")
    return survey, table.warnings


def check_map_size(what: str, fingerprints: int, monitors: int) -> None:
    """Raise TooLargeError if a map of this size cannot be built in this machine's memory."""
    check_fits(
        f"{what} ({fingerprints:,} fingerprints by {monitors:,} monitors)",
        fingerprints * (_MAP_ROW_BYTES + monitors * _MAP_CELL_BYTES),
    )


def _check_columns(table: Table) -> None:
    if {"monitor", "rssi"} <= set(map(names.folded, table.others)):
        raise BadInputError("this is a table of readings; a survey has a column for each monitor")
    if ("x" in table.labels) != ("y" in table.labels):
        raise BadInputError("the survey has only one of the columns 'x' and 'y'")


def _labels(table: Table, cells: dict[str, list[str]]) -> dict[str, Any]:
    labels: dict[str, Any] = {
        label: _names(table, label, cells[label]) for label in ("zone", "floor", "device") if label in cells
    }
    parsers = {
        "time": time_parser(cells.get("time", [])),
        "channel": numbers.channel,
        "virtual": numbers.flag,
    }
    for label, parse in parsers.items():
        if label in cells:
            labels[label] = table.parsed(label, cells[label], parse)
    if "x" in cells:
        labels["xy"] = positions(table, cells, "x", "y")
    return labels


def _names(table: Table, label: str, cells: list[str]) -> Names:
    """A column of names, in which "Kitchen" among many "kitchen" is a slip and not another zone."""
    written = table.parsed(label, cells, names.name)
    usual = names.variant_spellings(written)
    if usual:
        pairs = names.listed(f"{variant} as {meant}" for variant, meant in usual.items())
        table.warnings.append(f"in column {label!r}, read {pairs}")
    return name_array([usual.get(name, name) for name in written])


def _keep(survey: Survey, usable: Mask, lack: str, warnings: list[str]) -> Survey:
    if usable.all():
        return survey
    if not usable.any():
        raise BadInputError(f"every row of the survey has {lack}")
    rows = survey.row[~usable].tolist()
    count = names.counted(len(rows), "fingerprint")
    warnings.append(f"dropped {count} with {lack}: row{'s' if len(rows) > 1 else ''} {names.listed(rows)}")
    return survey.take(usable)


def survey_csv(survey: Survey) -> str:
    """The survey as a table that reads back the same, and is safe to open in a spreadsheet."""
    columns: dict[str, list[Any]] = {
        "zone": _guarded(survey.zone),
        "floor": _guarded(survey.floor),
        "x": _texts(survey.xy[:, 0]),
        "y": _texts(survey.xy[:, 1]),
        "device": _guarded(survey.device),
        "time": _texts(survey.time),
        "channel": [channel or "" for channel in survey.channel.tolist()],
        "virtual": survey.virtual.astype(int).tolist(),
    }
    labels = {label: cells for label, cells in columns.items() if any(cells)}
    monitors = list(map(_heading, survey.monitors, survey.rssi.T))

    def rows() -> Iterator[list[object]]:
        for index, levels in enumerate(survey.rssi):
            cells = np.full(len(levels), "", dtype=object)
            cells[np.isnan(levels)] = "-"
            cells[heard(levels)] = _texts(levels[heard(levels)])
            yield [*(column[index] for column in labels.values()), *cells.tolist()]

    return csv_text([*labels, *map(guarded, monitors)], rows())


def _heading(monitor: str, levels: Levels) -> str:
    """The name, behind an apostrophe if it would not read back as a monitor's, like "x" or "lon"."""
    misread = (
        monitor.startswith("'") or names.folded(monitor) in LABELS or is_named_otherwise(monitor, levels)
    )
    return f"'{monitor}" if misread and is_reserved(monitor, LABELS) else monitor


def _guarded(texts: Names) -> list[str]:
    return list(map(guarded, texts.tolist()))


def _texts(values: NDArray[np.floating]) -> list[str]:
    """The shortest spellings that read back exactly; empty for NaN."""
    return ["" if text == "nan" else text.removesuffix(".0") for text in values.astype(np.str_).tolist()]
