"""Ways to tell, from a fingerprint, where a device is."""

from typing import Any, Final

from roomprint.science.estimators.neighbour_search import FreeLocSearch, NeighbourSearch, RawSearch

BASELINES: Final = ("freeloc", "knn")
ESTIMATORS: Final = ("default", *BASELINES)


def baseline(name: str, **settings: Any) -> NeighbourSearch:
    """One of the `BASELINES`, as a map uses it."""
    return FreeLocSearch(**settings) if name == "freeloc" else RawSearch(**settings)
