"""Ways to tell, from a fingerprint, where a device is."""

from typing import TYPE_CHECKING, Any, Final

if TYPE_CHECKING:
    from roomprint.science.estimators.neighbours import NeighbourClassifier

BASELINES: Final = ("freeloc", "knn")
ESTIMATORS: Final = ("default", *BASELINES)


def baseline(name: str, **settings: Any) -> "NeighbourClassifier":
    """One of the `BASELINES`. They need scikit-learn, whose 90 MB a server with a default map is spared."""
    from roomprint.science.estimators.neighbours import FreeLocKNN, RawKNN

    return FreeLocKNN(**settings) if name == "freeloc" else RawKNN(**settings)
