"""Fingerprints, maps, tracking and diagnostics, free of I/O, clocks and the web. See docs/python.md.

Each name is imported when it is first used, so that a server never loads what only diagnostics need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from roomprint.science.calibration import learn_gains
    from roomprint.science.classifier import ZoneClassifier, make_classifier
    from roomprint.science.diagnostics import diagnose
    from roomprint.science.estimates import Estimates
    from roomprint.science.estimators import FreeLocKNN, RawKNN
    from roomprint.science.evaluation import compare, evaluate
    from roomprint.science.fingerprints import NOT_HEARD, NOT_LISTENING, Fingerprints, Readings
    from roomprint.science.interpolation import densify
    from roomprint.science.layout import Layout, Placement, Zone
    from roomprint.science.maps import RadioMap, Recipe, build_map
    from roomprint.science.splits import held_out
    from roomprint.science.survey import Survey
    from roomprint.science.ternary import freeloc_distances, raw_vectors, ternary_vectors
    from roomprint.science.tracking import Tick, Tracker, track

__all__ = [
    "NOT_HEARD",
    "NOT_LISTENING",
    "Estimates",
    "Fingerprints",
    "FreeLocKNN",
    "Layout",
    "Placement",
    "RadioMap",
    "RawKNN",
    "Readings",
    "Recipe",
    "Survey",
    "Tick",
    "Tracker",
    "Zone",
    "ZoneClassifier",
    "build_map",
    "compare",
    "densify",
    "diagnose",
    "evaluate",
    "freeloc_distances",
    "held_out",
    "learn_gains",
    "make_classifier",
    "raw_vectors",
    "ternary_vectors",
    "track",
]

# Light ones first: a name is taken from the first module that has it.
_MODULES: Final = (
    *("fingerprints", "survey", "layout", "estimates", "ternary", "splits", "estimators", "interpolation"),
    *("maps", "calibration", "classifier", "tracking", "evaluation", "diagnostics"),
)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
