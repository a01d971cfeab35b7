"""Reference points: one mean fingerprint for each surveyed spot."""

from dataclasses import dataclass, fields
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, Names, listening
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey

SILENCE_DBM: Final = -110.0  # the paper's stand-in for not heard: just below the weakest real level


def strengths(rssi: Levels) -> Floats:
    """Decibels above silence, so that not heard is 0. So is not listening, which needs a mask beside it."""
    return np.asarray(np.fmax(rssi.astype(np.float64) - SILENCE_DBM, 0))


@dataclass(frozen=True, eq=False)
class ReferencePoints:
    """The mean level of each monitor at each surveyed spot, in dB above silence."""

    floor: Names
    zone: Names
    xy: Floats
    strength: Floats  # (points, monitors); where a monitor was not listening, that of the nearest point
    listening: Mask

    @classmethod
    def of(cls, survey: Survey, point: Ints) -> Self:
        """The mean of the rows that share a number in `point`, which counts from 0 without gaps."""
        rows = np.arange(len(survey))
        member = csr_array((np.ones(len(rows)), (point, rows)))
        listened = member @ listening(survey.rssi).astype(np.float32)
        strength = member @ strengths(survey.rssi) / np.maximum(listened, 1)
        first = np.unique(point, return_index=True)[1]
        xy = np.asarray(member @ survey.xy) / np.bincount(point)[:, None]
        floor = survey.floor[first]
        for name in np.unique(floor):
            on = floor == name
            strength[on] = _gaps_filled(xy[on], strength[on], listened[on] > 0)
        return cls(floor, survey.zone[first], xy, strength, listened > 0)

    def __len__(self) -> int:
        return len(self.xy)

    def take(self, points: NDArray[Any]) -> Self:
        """Some of the points, chosen by mask or indices."""
        return type(self)(*(getattr(self, field.name)[points] for field in fields(self)))


def spots(survey: Survey, most_per_floor: int) -> Ints:
    """A number for each row's spot: half a metre square, or larger where a floor would have too many."""
    square = np.zeros_like(survey.xy)
    for floor in np.unique(survey.floor):
        on, side_m = survey.floor == floor, 0.5
        while len(np.unique(np.round(survey.xy[on] / side_m), axis=0)) > most_per_floor:
            side_m *= 1.25
        square[on] = np.round(survey.xy[on] / side_m)
    return numbered(survey.floor, *square.T)


def _gaps_filled(xy: Floats, strength: Floats, listened: Mask) -> Floats:
    for monitor in np.flatnonzero(listened.any(axis=0) & ~listened.all(axis=0)):
        known = listened[:, monitor]
        strength[~known, monitor] = strength[known, monitor][KDTree(xy[known]).query(xy[~known])[1]]
    return strength
