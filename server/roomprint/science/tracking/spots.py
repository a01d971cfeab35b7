"""Spots: what the monitors hear from a place where a person has said which zone a device is in.

A spot is kept apart from the fitted model. Half a minute in one corner, fitted as a survey, would pull its
whole zone towards that corner and take ground from the zone next door.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import NOT_LISTENING, Floats, Ints, Levels, heard
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import STALE_AFTER_S, WINDOW_S

# Receivers miss most frames below this, so a weaker level and silence count alike.
FAINTEST_DBM: Final = -92.0
# A level common to all monitors is shrunk as if by so many more monitors that saw no difference. It is the
# variance of one level (3 dB) over that of a device's gain: 3 dB from hour to hour, 10 dB between devices.
SAME_DEVICE: Final = 1.0
ANY_DEVICE: Final = 0.09
# The mean levels before and after a move differ by at least this, and by so many standard errors.
MOVE_DB: Final = 3.5
MOVE_STANDARD_ERRORS: Final = 3.0
# Receivers lose loud frames too, so a monitor's silence says that a device is out of its range only once it
# has lasted. How long is learned for each device, from its catches above this level and within these bounds.
CLEAR_DBM: Final = -85.0
SILENCE_S: Final = (15.0, 90.0)
_NEVER_HEARD_ROWS: Final = 4  # a recording that is shorter than that needs so many fingerprints
FADING_DB: Final = 3.0  # the usual error of one fingerprint's level
_COMPARED_ROWS: Final = 15  # before a possible move


class Signature(NamedTuple):
    """What the monitors hear of one device at one place."""

    levels: Mapping[str, float]  # mean dBm by monitor, at least FAINTEST_DBM; one left out is no evidence
    spread_db: float  # how far its smoothed levels stray from these while it stays there
    silence_s: float = SILENCE_S[0]  # for how long a monitor that is in range may miss it


class Stop(NamedTuple):
    """The fingerprints of a time in which a device stayed put."""

    rows: Survey
    signature: Signature


@dataclass(frozen=True)
class Spot:
    """One place, as one correction describes it."""

    id: tuple[int, int]  # the correction, and which of its spots this is
    device: str  # whose correction it is
    zone: str
    signature: Signature
    shared: bool = False  # it applies to other devices too
    floor: str = ""


def floored(rssi: Levels) -> Floats:
    """The levels, with `FAINTEST_DBM` for weaker ones and for not heard. Not listening stays NaN."""
    return np.maximum(rssi, FAINTEST_DBM, dtype=float)


def levels_of(spots: Sequence[Spot], monitors: Sequence[str]) -> Floats:
    """The spots' levels in dBm, (spots, monitors)."""
    rows = [[spot.signature.levels.get(name, NOT_LISTENING) for name in monitors] for spot in spots]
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


def stops_in(rows: Survey) -> list[Stop]:
    """One device's fingerprints, cut wherever it moved or went unheard, in order of time."""
    silence_s = _telling_silence_s(rows)
    levels = _without_lost_frames(rows, silence_s)
    pauses = (np.flatnonzero(np.diff(rows.time) > STALE_AFTER_S) + 1).tolist()
    steps = _paired_db(levels[:-1], levels[1:])
    noise_db = float(np.median(steps)) / np.sqrt(2) if len(steps) else 0.0
    stops = []
    for start, end in pairwise([0, *pauses, len(rows)]):
        moves = [start + row for row in _moves(levels[start:end], noise_db)]
        for first, after in pairwise([start, *moves, end]):
            own = np.arange(first, after)
            # Just after a move, a window still holds readings from the place before.
            settled = own[rows.time[own] >= rows.time[first] + WINDOW_S]
            own = settled if first in moves and len(settled) >= 3 else own
            stops.append(_stop(rows.take(own), levels[own], silence_s))
    return stops


def _stop(rows: Survey, levels: Floats, silence_s: float) -> Stop:
    mean = _means(levels, np.array([0]), np.array([len(levels)]))
    ends = np.arange(1, len(levels) + 1)
    smoothed = _means(levels, np.searchsorted(rows.time, rows.time - WINDOW_S, side="right"), ends)
    strayed_db = np.sqrt(np.mean(_paired_db(smoothed, mean) ** 2))
    spread_db = np.hypot(strayed_db, FADING_DB / np.sqrt(len(levels)))  # a short stop's mean is itself unsure
    known = {
        name: dbm
        for name, dbm in zip(rows.monitors, mean[0].round(1).tolist(), strict=True)
        if not np.isnan(dbm)
    }
    return Stop(rows, Signature(known, round(float(spread_db), 1), silence_s))


def _telling_silence_s(rows: Survey) -> float:
    """Twice the longest gap between two clear catches of the device by one monitor."""
    longest_s = 0.0
    for levels in rows.rssi.T:
        own = heard(levels)
        clear = np.minimum(levels[own][1:], levels[own][:-1]) > CLEAR_DBM
        longest_s = np.diff(rows.time[own])[clear].max(initial=longest_s)
    return float(np.clip(2 * (longest_s + WINDOW_S), *SILENCE_S))


def _without_lost_frames(rows: Survey, silence_s: float) -> Floats:
    """Floored levels, with NaN where a monitor's silence is too brief to mean that it is out of range."""
    was_heard, time = heard(rows.rssi), rows.time[:, None]
    before = np.maximum.accumulate(np.where(was_heard, time, time[0]))
    after = np.minimum.accumulate(np.where(was_heard, time, time[-1])[::-1])[::-1]
    telling = (after - before >= silence_s) | (~was_heard.any(axis=0) & (len(rows) >= _NEVER_HEARD_ROWS))
    return np.where(was_heard | telling, floored(rows.rssi), np.nan)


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
