"""The measurement model: whether a monitor detects a device in a cell, and how widely its level scatters.

Levels are in dB above the site's sensitivity. Audibility, from 0 to 1, is how sure the survey is that
the monitor hears the cell at all. Both are arrays of one shape, with NaN where it was not listening.
"""

import numpy as np
from scipy.special import expit

from roomprint.science.data.fingerprints import Levels
from roomprint.science.parameters import (
    DETECTION_CEILING,
    DETECTION_WIDTH_DB,
    EDGE_DB,
    INAUDIBLE_NOISE_DB,
    NOISE_DB,
    STRAY_DETECTION,
)


def detection_probability(level: Levels, audibility: Levels, gain_db: Levels | float = 0.0) -> Levels:
    """The probability that a device which is `gain_db` louder than the survey's is heard."""
    in_range = audibility * expit((level + (gain_db - EDGE_DB)) / DETECTION_WIDTH_DB)
    return np.asarray(STRAY_DETECTION + (DETECTION_CEILING - STRAY_DETECTION) * in_range)


def level_variance(audibility: Levels) -> Levels:
    """The variance of a level that is heard, in dB squared. It is wide where the survey heard little."""
    return np.asarray(NOISE_DB**2 + (INAUDIBLE_NOISE_DB * (1 - audibility)) ** 2)
