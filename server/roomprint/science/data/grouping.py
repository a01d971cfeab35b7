"""Which rows of a survey belong together: those of one point, of one stop there, and of one visit to a zone.

Each grouping gives a number per row, (rows,), that counts from 0 without gaps.
"""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Ints
from roomprint.science.data.survey import Survey

POINT_M: Final = 0.5  # positions that round to the same half metre are one point
PATCH_M: Final = 3.0  # on a continuous walk, a square of this side counts as one point
VISIT_GAP_S: Final = 120.0  # after a pause this long, people and doors have moved
# A shorter absence is usually an imprecise label at a doorway, and the rows around it are nearly copies.
AWAY_S: Final = 8.0
_STEP_GAP_S: Final = 10.0  # rows further apart than this are not steps of one walk
_FEW_KEYS: Final = 500  # `argsort` takes less time over so many than packing them would


def numbered(*columns: NDArray[Any]) -> Ints:
    """A number for each distinct combination of the columns' values."""
    number = np.unique(columns[0], return_inverse=True)[1]
    for column in columns[1:]:
        values, codes = np.unique(column, return_inverse=True)
        number = np.unique(number * len(values) + codes, return_inverse=True)[1]
    return number


def ranks_within(group: Ints) -> Ints:
    """For each row, how many earlier rows are in its group."""
    return np.argsort(np.argsort(group, kind="stable")) - np.searchsorted(np.sort(group), group)


def is_continuous_walk(survey: Survey) -> bool:
    """Whether most rows were taken a short step after the one before."""
    placed = np.flatnonzero(survey.has_position)
    order = placed[np.lexsort((survey.time[placed], survey.device[placed]))]
    step_m = np.linalg.norm(np.diff(survey.xy[order], axis=0), axis=1)
    paused = np.diff(survey.time[order]) > _STEP_GAP_S
    return len(step_m) > 0 and bool(((step_m > 0) & (step_m < PATCH_M * 2 / 3) & ~paused).mean() > 0.5)


def squares(survey: Survey, side_m: float) -> Ints:
    """A number for each square of the floor. Rows without a position have one number per zone."""
    x, y = np.floor(survey.xy / side_m + 0.5).T
    return numbered(survey.floor, np.where(survey.has_position, "", survey.zone), x, y)


def points(survey: Survey) -> Ints:
    """A number for each surveyed point, or for each patch of a continuous walk."""
    return squares(survey, PATCH_M if is_continuous_walk(survey) else POINT_M)


def stops(survey: Survey) -> Ints:
    """A number for each time that one device stayed at one point. Its rows are nearly copies."""
    return _stays(survey, points(survey))


def visits(survey: Survey) -> Ints:
    """A number for each time that one device stayed in one zone or, where it has none, at one point.

    A visit ends when the device is elsewhere for `AWAY_S`, or records nothing for `VISIT_GAP_S`. Without
    times nothing shows that it came back, so each device has one visit per zone.
    """
    return _stays(survey, numbered(survey.floor, survey.zone, np.where(survey.has_zone, -1, points(survey))))


def _stays(survey: Survey, place: Ints) -> Ints:
    device_at = numbered(survey.device, place)
    order = np.lexsort((survey.time, device_at))
    in_sequence = np.argsort(np.lexsort((survey.time, survey.device)))
    gap_s, went_elsewhere = np.diff(survey.time[order]), np.diff(in_sequence[order]) > 1
    begins = np.ones(len(survey), bool)
    begins[1:] = (np.diff(device_at[order]) != 0) | (gap_s > np.where(went_elsewhere, AWAY_S, VISIT_GAP_S))
    number = np.empty(len(survey), np.int64)
    number[order] = np.cumsum(begins) - 1
    return number


def sort_with_order(keys: Ints) -> tuple[Ints, Ints]:
    """The keys sorted, and their stable `argsort`. They must lie between 0 and 2 ** 62 / their count."""
    if len(keys) < _FEW_KEYS:
        order = keys.argsort(kind="stable")
        return keys[order], order
    # A plain sort of keys that carry their index in their low bits is up to twenty times as fast.
    bits = len(keys).bit_length()
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def runs(values: NDArray[Any]) -> tuple[Ints, Ints]:
    """For each run of equal values, its first index and the one after its last."""
    changes = np.empty(len(values) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    edges = changes.nonzero()[0]
    return edges[:-1], edges[1:]
