"""Where a sample's rows were taken, by the estimator and the monitors that the map knows."""

from dataclasses import replace
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import NOT_LISTENING, Floats, Ints, Levels, Mask, any_heard
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.models import Known, posterior_of
from roomprint.science.estimators.posterior import EncodedEstimates
from roomprint.science.estimators.tiles import Scores
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import KNOWN_GAIN_SPREAD_DB, POSITION_MEAN_S
from roomprint.science.spatial.cells import Cells, nearest
from roomprint.science.tracking.learning.sample import clock_of, windowed

_GAIN_STEP: Final = 10  # one row in so many is enough to measure a device's gain


def located(radio_map: RadioMap, rows: Survey, known: Mask) -> Survey:
    """The rows' fingerprints, less their devices' gains, with floors and positions.

    A row that is like nothing in the survey has no position.
    """
    levels = windowed(rows)
    rssi = np.where(known, levels, np.float32(NOT_LISTENING))[:, : len(radio_map.monitors)]
    usable, guesses = np.flatnonzero(any_heard(rssi)), EncodedEstimates.none(len(rows))
    gain_db = _device_gains(radio_map, rssi, numbered(rows.device), usable[::_GAIN_STEP])
    for batch in radio_map.batches(usable):
        spread_db = np.full(len(batch), KNOWN_GAIN_SPREAD_DB, np.float32)
        evidence = radio_map.model.evidence(rssi[batch], Known(gain_db[batch], spread_db, None))
        guesses.put(batch, radio_map.decoder.decode(posterior_of(radio_map.model, evidence)))
        guesses.xy[batch[evidence.novelty > 1]] = np.nan
    return replace(
        rows,
        rssi=levels - gain_db[:, None],
        floor=radio_map.decoder.floor_names[guesses.floor],
        xy=_averaged(guesses.xy, guesses.floor, clock_of(rows)),
    )


def cells_at(cells: Cells, rows: Survey) -> Ints:
    """The nearest cell to each row. It means nothing for a row that has no position."""
    placed = np.flatnonzero(cells.placed)
    points = Cells.at(rows.floor, np.nan_to_num(rows.xy)).points(cells.floor)
    return placed[nearest(cells.points()[placed], points, [1])[1][:, 0]]


def _device_gains(radio_map: RadioMap, rssi: Levels, device: Ints, measured: Ints) -> Scores:
    """(rows,): the mean gain of each row's device, over its `measured` rows."""
    gain_db = np.zeros(len(rssi))
    for batch in radio_map.batches(measured):
        gain_db[batch] = radio_map.model.evidence(rssi[batch]).gain_db
    counts = np.bincount(device[measured], minlength=device.max() + 1)
    return (np.bincount(device, gain_db) / np.maximum(counts, 1))[device].astype(np.float32)


def _averaged(xy: Floats, floor: Ints, clock: Floats) -> Floats:
    """Each position's mean with those on its floor just before it and after it."""
    row, sums, counts = np.arange(len(xy)), xy.copy(), np.ones(len(xy))
    for lag in (*range(-POSITION_MEAN_S, 0), *range(1, POSITION_MEAN_S + 1)):
        other = (row + lag) % len(row)
        near = (np.abs(clock[other] - clock) <= POSITION_MEAN_S) & (floor[other] == floor)
        near &= np.isfinite(xy[other, 0])
        sums[near] += xy[other[near]]
        counts += near
    return sums / counts[:, None]
