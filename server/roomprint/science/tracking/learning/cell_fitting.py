"""Learns what a monitor that the survey lacked hears from each cell that has a position.

The known monitors give each row of a sample a position. A path-loss model is fitted to the new monitor's
levels at those, with its own place as one more unknown, and what the model leaves is kriged.
"""

import numpy as np

from roomprint.science.data.fingerprints import Floats, Levels, Mask, heard, listening
from roomprint.science.data.grouping import squares
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.measurement import detection_probability
from roomprint.science.parameters import (
    MONITOR_PLACES,
    NOISE_DB,
    SHADOWING_LENGTH_M,
    SHADOWING_NUGGET,
    SILENCE_DB,
    USE_SQUARE_M,
    VISIT_ROWS,
)
from roomprint.science.spatial.cells import Cells, nearest, totals
from roomprint.science.spatial.kriging import GaussianProcess
from roomprint.science.spatial.path_loss import SHADOWING_DB, PathLoss, path_terms
from roomprint.science.tracking.learning.cell_levels import CellLevels
from roomprint.science.tracking.learning.positions import cells_at


def unsurveyed_cells(field: SignalField, known: Mask) -> Mask:
    """(cells, monitors): those with a position in which the map does not know each monitor."""
    missing = np.pad(np.isnan(field.level), ((0, 0), (0, len(known) - field.level.shape[1])))
    return np.asarray((missing | ~known) & field.cells.placed[:, None])


def fit_cell_levels(field: SignalField, rows: Survey, unsurveyed: Mask) -> CellLevels | None:
    """From fingerprints with positions, less their devices' gains.

    None if no monitor has heard enough of them where it is `unsurveyed`, (cells, monitors).
    """
    rows = rows.take(rows.has_position)
    hits = (heard(rows.rssi) & unsurveyed[cells_at(field.cells, rows)]).sum(axis=0)
    new = np.flatnonzero(hits >= VISIT_ROWS)
    if not len(new):
        return None
    level, spread = np.full((2, len(new), len(field.cells)), np.nan, np.float32)
    for number, monitor in enumerate(new):
        own = rows.with_monitors([rows.monitors[monitor]])
        wanted = unsurveyed[:, monitor]
        level[number, wanted], spread[number, wanted] = _predicted(
            field, own.take(listening(own.rssi[:, 0])), field.cells.take(wanted)
        )
    detection = detection_probability(level - np.float32(field.sensitivity_dbm), np.ones_like(level))
    return CellLevels(np.array(rows.monitors)[new], field.cells.xy, level, spread, detection)


def _predicted(field: SignalField, rows: Survey, cells: Cells) -> tuple[Floats, Floats]:
    """The level and spread in each cell, for the one monitor that the rows have."""
    silence_dbm = field.sensitivity_dbm + SILENCE_DB
    square = squares(rows, USE_SQUARE_M)
    visited = Cells.of(rows, square)
    means = totals(square) @ np.fmax(rows.rssi, silence_dbm) / np.bincount(square)[:, None]
    place = _place_of_monitor(field.cells.take(field.cells.placed), visited, means)
    terms = path_terms(visited.floor, visited.xy, place.floor, place.xy)
    loss = PathLoss.fit(terms, means)
    level = loss.levels(path_terms(cells.floor, cells.xy, place.floor, place.xy))[:, 0]

    process = GaussianProcess(SHADOWING_LENGTH_M, SHADOWING_NUGGET, between_floors=0, prior="zero")
    process.fit(visited.xy, means - np.maximum(loss.levels(terms), silence_dbm), visited.floor)
    level, gap_m = np.maximum(level, silence_dbm), np.full(len(cells), np.inf)
    if (reached := np.isin(cells.floor, visited.floor)).any():
        near = cells.take(reached)
        level[reached] += process.predict(near.xy, near.floor)[:, 0]
        gap_m[reached] = nearest(visited.points(), near.points(visited.floor), [1])[0][:, 0]
    return level, np.sqrt(NOISE_DB**2 - SHADOWING_DB**2 * np.expm1(-2 * gap_m / SHADOWING_LENGTH_M))


def _place_of_monitor(cells: Cells, visited: Cells, means: Levels) -> Cells:
    """The cell from which path loss best explains the means. It is sought around the loudest of them."""
    loudest = visited.take(means.argmax(axis=0)).points(cells.floor)
    order = np.linalg.norm(cells.points() - loudest, axis=1).argsort(kind="stable")
    # Nearby cells are all tried, and far ones ever more sparsely.
    tried = cells.take(order[np.unique(np.geomspace(1, len(order), MONITOR_PLACES).astype(int)) - 1])
    terms = path_terms(visited.floor, visited.xy, tried.floor, tried.xy)
    noise_db = [PathLoss.fit(terms[:, [number]], means).noise_db for number in range(len(tried))]
    return tried.take(np.argmin(noise_db, keepdims=True))
