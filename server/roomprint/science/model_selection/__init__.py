"""Held-out splits of a survey, in which no test row has a near copy among the training rows."""

from roomprint.science.model_selection.folds import (
    FOLDS,
    STRICTEST_FIRST,
    Folds,
    Grouping,
    HeldOutUnit,
    Split,
    SplitChoice,
    calibration_folds,
    groups,
    held_out,
    make_folds,
)
from roomprint.science.model_selection.misses import Misses, Predictions, mean_of

__all__ = [
    "FOLDS",
    "STRICTEST_FIRST",
    "Folds",
    "Grouping",
    "HeldOutUnit",
    "Misses",
    "Predictions",
    "Split",
    "SplitChoice",
    "calibration_folds",
    "groups",
    "held_out",
    "make_folds",
    "mean_of",
]
