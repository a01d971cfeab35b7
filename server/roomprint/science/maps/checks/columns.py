"""Monitors' columns that have changed places in a survey table."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Levels, listening
from roomprint.science.data.grouping import numbered, squares
from roomprint.science.maps.checks.matching import SAME_PLACE_M, Matches, above_silence
from roomprint.science.maps.checks.problems import FailedCheck, listed
from roomprint.science.spatial.assignment import linear_sum_assignment

# These are tuned on tests/bench/checks.py.
_GAIN: Final = 1.6  # putting a column back divides its error by at least this,
_GAIN_DB: Final = 4.0  # and takes at least this off it
# Among many monitors and few places, two columns fit each other by chance. So the swap must remove this
# much of the whole table's squared error, divided by the number of places.
_EXPLAINED: Final = 2.0
_MIN_PLACES: Final = 3


def swapped_monitors(matches: Matches) -> FailedCheck | None:
    """Columns that are far more like other monitors' levels at the same places than like their own."""
    measured, expected = _levels_by_place(matches)
    usable = np.isfinite(measured) & np.isfinite(expected)
    both_heard = usable & (measured > 0) & (expected > 0)
    if both_heard.any(axis=1).sum() < _MIN_PLACES:
        return None
    power_db = np.median((measured - expected)[both_heard])
    a = np.where(usable & (measured > 0), np.maximum(measured - power_db, 0), 0)
    b, on = np.where(usable, expected, 0), usable.astype(float)
    # Each column against each monitor: the sum of squared differences, and the places where either was heard.
    total = np.maximum((a**2).T @ on + on.T @ b**2 - 2 * a.T @ b, 0)
    places = (a > 0).T @ on + (on - (a > 0)).T @ (b > 0)
    error_db = np.sqrt(total / np.maximum(places, 1))
    own_db = np.diag(error_db)[:, None]
    allowed = (error_db <= np.minimum(own_db / _GAIN, own_db - _GAIN_DB)) & (places >= _MIN_PLACES)
    # A monitor that is merely louder, or has moved, has no partner to change places with.
    if not (allowed.any(axis=0) & allowed.any(axis=1)).any():
        return None
    column, monitor = linear_sum_assignment(np.where(allowed | np.eye(len(total), dtype=bool), total, np.inf))
    names = matches.new.monitors
    pairs = [
        f"{names[c]!r} has the levels of {names[m]!r}" for c, m in zip(column, monitor, strict=True) if c != m
    ]
    if not pairs or 1 - total[column, monitor].sum() / np.trace(total) < _EXPLAINED / len(measured):
        return None
    return FailedCheck("swapped_monitors", f"its monitors' columns seem to be swapped: {listed(pairs)}")


def _levels_by_place(matches: Matches) -> tuple[Floats, Floats]:
    """Each (places, monitors): the mean dB above silence in the new rows and in the known; NaN if unknown."""
    new, known, near = matches.new, matches.known, matches.near()
    here = np.where(near.any(axis=1, keepdims=True), near, matches.same_place())
    rows = np.asarray(here.any(axis=1))
    if rows.mean() < 0.5:  # the rest are of new ground, and these only of its edge
        rows[:] = False
    place = numbered(squares(new, SAME_PLACE_M)[rows])
    own = (np.unique(place)[:, None] == place).astype(float)

    def mean(weights: Floats, rssi: Levels) -> Floats:
        count = weights @ listening(rssi)
        return np.asarray(weights @ above_silence(rssi) / np.where(count > 0, count, np.nan))

    return mean(own, new.rssi[rows]), mean(own @ here[rows], known.rssi)
