"""Which rows of a survey belong together: those of one point, and those of one visit."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Ints
from roomprint.science.data.survey import Survey

VISIT_GAP_S: Final = 120.0  # after a pause this long, people and doors have moved
POINT_M: Final = 0.5  # positions that round to the same half metre are one point


def numbered(*columns: NDArray[Any]) -> Ints:
    """A number from 0 for each distinct combination of the columns' values."""
    number = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        number = np.unique(number * len(values) + codes, return_inverse=True)[1].astype(np.int64)
    return number


def points(survey: Survey) -> Ints:
    """A number for each surveyed point. Rows without a position have one point per zone."""
    x, y = np.round(survey.xy / POINT_M).T
    return numbered(survey.floor, np.where(survey.has_position, "", survey.zone), x, y)


def visits(survey: Survey) -> Ints:
    """A number for each stay of one device at one point or, without a position, in one zone.

    Where there are no times, rows are taken to be in the order of their measurement.
    """
    order = np.lexsort((survey.time, survey.device))
    stay = numbered(survey.device, points(survey))[order]
    begins = np.ones(len(survey), bool)
    begins[1:] = (np.diff(stay) != 0) | (np.diff(survey.time[order]) > VISIT_GAP_S)
    number = np.empty(len(survey), np.int64)
    number[order] = np.cumsum(begins) - 1
    return number
