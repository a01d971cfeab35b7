"""Held-out splits of a survey, in which no test row has a near copy among the training rows."""

from roomprint.science.model_selection.folds import (
    STRICTEST_FIRST,
    Folds,
    Grouping,
    HeldOutUnit,
    Split,
    SplitChoice,
    held_out,
    make_folds,
)

__all__ = [
    "STRICTEST_FIRST",
    "Folds",
    "Grouping",
    "HeldOutUnit",
    "Split",
    "SplitChoice",
    "held_out",
    "make_folds",
]
