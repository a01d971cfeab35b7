"""Virtual points between the surveyed ones. See docs/reference/interpolation.md."""

from roomprint.science.interpolation.densifying import Densified, densify
from roomprint.science.interpolation.methods import IDW, GaussianProcess
from roomprint.science.interpolation.options import (
    METHODS,
    DensifyOptions,
    DensifySummary,
    Method,
    MethodScore,
)

__all__ = [
    "IDW",
    "METHODS",
    "Densified",
    "DensifyOptions",
    "DensifySummary",
    "GaussianProcess",
    "Method",
    "MethodScore",
    "densify",
]
