"""Ways to tell, from a fingerprint, where a device is."""

from typing import Final

from roomprint.science.estimators.neighbours import FreeLocKNN, NeighbourClassifier, RawKNN

BASELINES: Final[dict[str, type[NeighbourClassifier]]] = {"freeloc": FreeLocKNN, "knn": RawKNN}
ESTIMATORS: Final = ("default", *BASELINES)

__all__ = ["BASELINES", "ESTIMATORS", "FreeLocKNN", "RawKNN"]
