"""Virtual points between the surveyed ones. See docs/reference/interpolation.md."""

from roomprint.science.interpolation.densifying import Densified, densify
from roomprint.science.interpolation.methods import IDW
from roomprint.science.interpolation.options import (
    METHODS,
    DensifyOptions,
    DensifySummary,
    Method,
    MethodScore,
)
from roomprint.science.spatial.kriging import GaussianProcess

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
