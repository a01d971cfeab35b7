"""Spots: what the monitors hear from a place where a person has said which zone a device is in.

A spot is kept apart from the fitted model. Half a minute in one corner, fitted as a survey, would pull its
whole zone towards that corner and take ground from the zone next door.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import NOT_LISTENING, Floats, Ints, Levels, ever_listening
from roomprint.science.data.survey import Survey
from roomprint.science.maps.tracking_parameters import STALE_AFTER_S, WINDOW_S

# Receivers miss most frames below this, so a weaker level and silence count alike.
FAINTEST_DBM: Final = -92.0
# A level common to all monitors is shrunk as if by so many more monitors that saw no difference. It is the
# variance of one level (3 dB) over that of a device's gain: 3 dB from hour to hour, 10 dB between devices.
SAME_DEVICE: Final = 1.0
ANY_DEVICE: Final = 0.09
# The mean levels before and after a move differ by at least this, and by so many standard errors.
MOVE_DB: Final = 3.5
MOVE_STANDARD_ERRORS: Final = 3.0
FADING_DB: Final = 3.0  # the usual error of one fingerprint's level
_COMPARED_ROWS: Final = 15  # before a possible move


@dataclass(frozen=True)
class Spot:
    """One place, as one correction describes it."""

    id: tuple[int, int]  # the correction, and which of its spots this is
    device: str  # whose correction it is
    zone: str
    levels: Mapping[str, float]  # mean dBm by monitor, at least FAINTEST_DBM; one left out was not listening
    spread_db: float  # how far the device's smoothed levels strayed from these while it stayed there
    shared: bool = False  # it applies to other devices too
    floor: str = ""


def floored(rssi: Levels) -> Floats:
    """The levels, with `FAINTEST_DBM` for weaker ones and for not heard. Not listening stays NaN."""
    return np.maximum(rssi, FAINTEST_DBM, dtype=float)


def levels_of(spots: Sequence[Spot], monitors: Sequence[str]) -> Floats:
    """The spots' levels in dBm, (spots, monitors)."""
    rows = [[spot.levels.get(name, NOT_LISTENING) for name in monitors] for spot in spots]
    return np.array(rows, float).reshape(len(spots), len(monitors))


def distances_db(these: Floats, those: Floats, shrinkage: Floats | float) -> Floats:
    """The root mean square difference between floored levels, less a common gain; (these, those).

    It is taken over the monitors that listened to both and heard either, and is NaN if there are none.
    """
    a, b = (np.nan_to_num(levels - FAINTEST_DBM) for levels in (these, those))
    in_a, in_b = (~np.isnan(levels) * 1.0 for levels in (these, those))
    count = in_a @ in_b.T - (in_a * (a < 1)) @ (in_b * (b < 1)).T
    total = a @ in_b.T - in_a @ b.T
    squares = a**2 @ in_b.T + in_a @ (b**2).T - 2 * a @ b.T
    left = np.maximum(squares - total**2 / (count + shrinkage), 0)
    return np.asarray(np.sqrt(left / np.where(count > 0, count, np.nan)))


def steady_stretches(rows: Survey) -> list[Survey]:
    """One device's fingerprints, cut wherever it moved or went unheard, in order of time."""
    levels = floored(rows.rssi)
    pauses = (np.flatnonzero(np.diff(rows.time) > STALE_AFTER_S) + 1).tolist()
    steps = _paired_db(levels[:-1], levels[1:])
    noise_db = float(np.median(steps)) / np.sqrt(2) if len(steps) else 0.0
    stretches = []
    for start, end in pairwise([0, *pauses, len(rows)]):
        moves = [start + row for row in _moves(levels[start:end], noise_db)]
        for first, after in pairwise([start, *moves, end]):
            stretch = rows.take(slice(first, after))
            # Just after a move, a window still holds readings from the place before.
            settled = stretch.time >= stretch.time[:1] + WINDOW_S
            stretches.append(stretch.take(settled) if first in moves and settled.sum() >= 3 else stretch)
    return stretches


def described(stretch: Survey) -> tuple[dict[str, float], float]:
    """The `levels` and `spread_db` of the spot where these fingerprints were taken."""
    levels = floored(stretch.rssi)
    mean = _means(levels, np.array([0]), np.array([len(levels)]))
    ends = np.arange(1, len(levels) + 1)
    smoothed = _means(levels, np.searchsorted(stretch.time, stretch.time - WINDOW_S, side="right"), ends)
    spread_db = np.sqrt(np.mean(_paired_db(smoothed, mean) ** 2))
    spread_db = np.hypot(spread_db, FADING_DB / np.sqrt(len(levels)))  # a short stop's mean is itself unsure
    known = np.flatnonzero(ever_listening(stretch.rssi))
    return {stretch.monitors[at]: round(float(mean[0, at]), 1) for at in known}, round(float(spread_db), 1)


def _moves(levels: Floats, noise_db: float) -> list[int]:
    """The rows at which the levels change for good, found by binary segmentation."""
    cut = np.arange(1, len(levels))
    if not len(cut):
        return []
    start, end = np.maximum(cut - _COMPARED_ROWS, 0), np.minimum(cut + _COMPARED_ROWS, len(levels))
    error_db = noise_db * np.sqrt(1 / (cut - start) + 1 / (end - cut))
    step_db = _paired_db(_means(levels, start, cut), _means(levels, cut, end))
    score = step_db / np.hypot(MOVE_DB, MOVE_STANDARD_ERRORS * error_db)
    if score.max() <= 1:
        return []
    best = int(cut[score.argmax()])
    return [*_moves(levels[:best], noise_db), best, *(best + row for row in _moves(levels[best:], noise_db))]


def _means(levels: Floats, start: Ints, end: Ints) -> Floats:
    """The mean of the rows in each range; NaN at a monitor that listened to none of them."""
    sums, counts = (
        np.vstack([np.zeros(levels.shape[1]), values.cumsum(axis=0)])
        for values in (np.nan_to_num(levels), ~np.isnan(levels))
    )
    count = counts[end] - counts[start]
    return np.asarray((sums[end] - sums[start]) / np.where(count > 0, count, np.nan))


def _paired_db(these: Floats, those: Floats) -> Floats:
    """`distances_db` between corresponding rows of one device, with 0 where they cannot be compared."""
    difference = these - those
    count = (~np.isnan(difference) & (np.fmax(these, those) >= FAINTEST_DBM + 1)).sum(axis=1)
    left = np.nansum(difference**2, axis=1) - np.nansum(difference, axis=1) ** 2 / (count + SAME_DEVICE)
    return np.asarray(np.sqrt(np.maximum(left, 0) / np.maximum(count, 1)))
