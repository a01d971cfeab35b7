"""The range in which a held-out figure is likely to fall with another device, or on another day.

It is a prediction interval, whose variance has two parts: the standard error of the mean, with the rows of
one stop counted as a cluster, and the variance between sessions. A session is one device on one day.
"""

from typing import Final

import numpy as np
from pydantic import BaseModel
from scipy.special import ndtri

from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.data.grouping import numbered, stops
from roomprint.science.data.survey import Survey

COVERAGE: Final = 0.8  # a range is meant to hold four times in five
_Z: Final = float(ndtri((1 + COVERAGE) / 2))
_DAY_S: Final = 86_400


class Range(BaseModel):
    """Where a figure is likely to fall with another device, or on another day."""

    low: float
    high: float

    def including(self, value: float | None) -> "Range":
        """The range, widened as far as this value if there is one."""
        return self if value is None else Range(low=min(self.low, value), high=max(self.high, value))


def share_range(right: Floats, rows: Survey) -> Range | None:
    """Wilson's interval for the mean of `right`, (rows,), which is 1, 0, or NaN where unjudged."""
    if (moments := _moments(right, rows)) is None:
        return None
    share, variance, stop_count = moments
    # A few stops that were all placed rightly show no variance, and still prove little.
    trials = min(stop_count, share * (1 - share) / variance) if variance else stop_count
    centre = (trials * share + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * np.sqrt(trials * share * (1 - share) + _Z**2 / 4) / (trials + _Z**2)
    return Range(low=max(centre - half, 0), high=min(centre + half, 1)).including(share)


def error_range(metres: Floats, rows: Survey) -> Range | None:
    """A log-normal interval for the mean of `metres`, (rows,), which is NaN where unjudged."""
    if (moments := _moments(metres, rows)) is None:
        return None
    mean, variance, _ = moments
    factor = np.exp(_Z * np.sqrt(variance) / mean) if mean else 1
    return Range(low=mean / factor, high=mean * factor)


def _moments(values: Floats, rows: Survey) -> tuple[float, float, int] | None:
    """The mean, the variance of another session's mean about it, and the number of stops."""
    judged = ~np.isnan(values)
    if not judged.any():
        return None
    stop = numbered(stops(rows)[judged])
    session = numbered(rows.device[judged], np.nan_to_num(rows.time[judged]) // _DAY_S)
    values = values[judged]
    between_stops, stop_concentration = _between(values, stop)
    variance = between_stops * stop_concentration + _between(values, session)[0]
    return float(values.mean()), variance, int(stop.max()) + 1


def _between(values: Floats, group: Ints) -> tuple[float, float]:
    """The unbiased variance of the groups' means, weighted by their rows; and the sum of squared weights."""
    sizes = np.bincount(group)
    weights, means = sizes / sizes.sum(), np.bincount(group, values) / sizes
    concentration = float(weights @ weights)
    scatter = float(weights @ (means - values.mean()) ** 2)
    return scatter / (1 - concentration) if len(sizes) > 1 else 0.0, concentration
