"""The sample of use: unlabelled rows from the minutes around each device's moves.

A row is one device's mean levels in one second. Rows are in order of device and then of time.
"""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Final

import numpy as np

from roomprint.science.data.bands import to_reference
from roomprint.science.data.fingerprints import (
    NOT_HEARD,
    NOT_LISTENING,
    Floats,
    Levels,
    Readings,
    heard,
)
from roomprint.science.data.grouping import numbered, ranks_within
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import (
    AROUND_MOVE_S,
    LEARN_EVERY_S,
    LEAST_CATCH_RATE,
    LEVEL_MEMORY,
    MOVED_DB,
    REFIT_AFTER_S,
    REFIT_GROWTH,
    SAMPLE_LEVELS,
    SAMPLE_ROWS,
    STRETCH_S,
    WINDOW_S,
)
from roomprint.science.spatial.cells import totals
from roomprint.science.tracking.recorded import Listening

LOOK_BACK_S: Final = AROUND_MOVE_S[1]  # a move so long ago still makes a row worth keeping


def sample_of(readings: Readings, listening: Iterable[Listening], after: float) -> Survey:
    """The rows after a time that are worth learning from. Readings should begin `LOOK_BACK_S` before it.

    Where there are too many devices, each sample takes a different few.
    """
    devices, device = np.unique(readings.device, return_inverse=True)
    turn = np.random.default_rng(int(abs(after))).permutation(len(devices))[device]
    chosen = turn < max(most_rows(len(np.unique(readings.monitor))) // LEARN_EVERY_S, 1)
    some = Readings(*(getattr(readings, field.name)[chosen] for field in fields(readings)))
    rows = around_moves(rows_of(some, listening))
    return rows.take(rows.time > after)


def is_due(new_rows: int, fitted_rows: int, waited_s: float) -> bool:
    """Whether enough has been sampled since the last fit to make another."""
    return new_rows > REFIT_GROWTH * fitted_rows or (new_rows > 0 and waited_s >= REFIT_AFTER_S)


def rows_of(readings: Readings, listening: Iterable[Listening]) -> Survey:
    """A row for each second in which a device was heard. A slow monitor's level stands until its next."""
    spans = list(listening)
    monitors = sorted({span.monitor for span in spans}.union(readings.monitor.tolist()))
    second = np.ceil(readings.time)
    row = numbered(readings.device, second)
    first = np.unique(row, return_index=True)[1]
    sums, counts = np.zeros((2, len(first), len(monitors)), np.float32)
    at = row, np.searchsorted(monitors, readings.monitor)
    np.add.at(sums, at, to_reference(readings.rssi, readings.channel))
    np.add.at(counts, at, 1)
    rssi = np.where(counts > 0, (sums / np.maximum(counts, 1)).round(), NOT_LISTENING)
    rows = Survey.from_levels(monitors, rssi, device=readings.device[first], time=second[first])
    clock = clock_of(rows)
    for span in spans:
        column = monitors.index(span.monitor)
        caught = np.maximum.accumulate(np.where(counts[:, column] > 0, np.arange(len(rows)), 0))
        stands = (counts[caught, column] > 0) & (clock - clock[caught] < np.rint(max(span.cadence_s, 1)))
        silence = NOT_LISTENING if span.censored else NOT_HEARD
        within = (np.floor(span.since) <= rows.time) & (rows.time <= np.ceil(span.until))
        rows.rssi[within, column] = np.where(stands, rssi[caught, column], silence)[within]
    return rows


def gaps_s(rows: Survey) -> Floats:
    """(rows,): the time since each row's device was last heard; infinite for its first row."""
    gap_s = np.diff(rows.time, prepend=-np.inf)
    return np.where((rows.device == np.roll(rows.device, 1)) & (gap_s > 0), gap_s, np.inf)


def clock_of(rows: Survey) -> Floats:
    """(rows,): seconds that only rise, and leave a day between one device's rows and the next's."""
    return np.minimum(gaps_s(rows), 86_400).cumsum()


def windowed(rows: Survey) -> Levels:
    """The fingerprints that the tracker's windows would make of these rows."""
    clock, was_heard = clock_of(rows), heard(rows.rssi)
    levels, (sums, weights) = np.where(was_heard, rows.rssi, 0), np.zeros((2, *rows.rssi.shape), np.float32)
    for lag in range(min(int(WINDOW_S) + 1, len(rows))):
        earlier = slice(len(rows) - lag)
        age_s = (clock[lag:] - clock[earlier])[:, None]
        weight = was_heard[earlier] * (age_s <= WINDOW_S) * np.exp(-age_s / (LEVEL_MEMORY * WINDOW_S))
        sums[lag:] += weight * levels[earlier]
        weights[lag:] += weight
    return np.asarray(np.divide(sums, weights, out=rows.rssi.copy(), where=weights > 0))


def around_moves(rows: Survey) -> Survey:
    """The rows from shortly before and after a device's levels changed. One that lies still leaves none.

    Where no monitor catches a device in most of its rows, they are too partial to learn from.
    """
    if not len(rows):
        return rows
    stretch = numbered(rows.device, rows.time // STRETCH_S)
    total, was_heard = totals(stretch), heard(rows.rssi)
    hits = total @ was_heard.astype(np.float32)
    level = total @ np.where(was_heard, rows.rssi, 0) / np.maximum(hits, 1)
    rate = hits / np.bincount(stretch)[:, None]
    starts = rows.take(np.unique(stretch, return_index=True)[1])

    # A move in the middle of a stretch shows in full only between the stretches on either side.
    moved, steady = np.zeros(len(starts), bool), (rate >= LEAST_CATCH_RATE / 2) & (hits >= 2)
    for lag in (1, 2):
        change_db = np.abs(level[lag:] - level[:-lag]) * (steady[lag:] & steady[:-lag])
        # Someone who stands in front of a tag changes its level at one monitor, and a move at several.
        largest_db = np.sort(change_db, axis=1)[:, -2:].mean(axis=1)
        moved[lag:] |= (largest_db >= MOVED_DB) & (starts.device[lag:] == starts.device[:-lag])
    clock = clock_of(starts)
    moves, (before_s, after_s) = clock[moved], AROUND_MOVE_S
    near = np.searchsorted(moves, clock + before_s, side="right") > np.searchsorted(moves, clock - after_s)
    return rows.take((near & (rate.max(axis=1) >= LEAST_CATCH_RATE))[stretch])


def most_rows(monitors: int) -> int:
    """The size of a full sample at a site with so many monitors."""
    return min(SAMPLE_ROWS, SAMPLE_LEVELS // max(monitors, 1))


def newest(parts: Sequence[Survey]) -> Survey:
    """The parts as one sample. If they do not fit, the devices with the most rows lose their oldest."""
    rows = Survey.joined([Survey.empty(), *parts])
    rows = rows.take(np.lexsort((rows.time, rows.device)))
    if len(rows) <= (room := most_rows(len(rows.monitors))):
        return rows
    # Rows go in long runs, so that many devices do not leave a few seconds each.
    device = numbered(rows.device)
    run = ranks_within(device[::-1])[::-1] // AROUND_MOVE_S[1]
    last = rows.time[np.searchsorted(device, device, side="right") - 1]
    return rows.take(np.sort(np.lexsort((-rows.time, -last, run))[:room]))
