"""The default estimator as a scikit-learn classifier, for pipelines and cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.fingerprints import Floats, Levels, Mask
from roomprint.science.data.survey import Survey, checked_labels
from roomprint.science.estimators import ESTIMATORS
from roomprint.science.estimators.classifying import FingerprintClassifier
from roomprint.science.estimators.neighbours import FreeLocKNN, NeighbourClassifier, RawKNN
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint_shared.errors import BadInputError


class ZoneClassifier(FingerprintClassifier):
    """The default estimator: zones from fingerprints in dBm.

    >>> ZoneClassifier().fit([[-50, -80], [-80, -50]], ["hall", "study"]).predict([[-62, -88]]).tolist()
    ['hall']
    """

    def __init__(self, tune: bool = True, seed: int = 0) -> None:
        self.tune = tune
        self.seed = seed

    def fit(self, X: Any, y: ArrayLike, **labels: ArrayLike) -> Self:
        """`X` is (fingerprints, monitors). `labels` may add a survey's `xy`, `floor`, `device` and `time`."""
        rssi, numbers = self._training_set(X, y)
        # Padded, so that the map sorts its zones as `classes_` does.
        zone = np.char.zfill(numbers.astype(np.str_), len(str(len(self.classes_))))
        survey = Survey.from_levels(
            [str(column) for column in range(rssi.shape[1])],
            rssi,
            zone=zone,
            **checked_labels(labels, len(rssi)),
        )
        self.map_ = build_map(survey, Recipe(tune=self.tune, seed=self.seed))
        return self

    def _chances(self, rssi: Levels) -> tuple[Floats, Mask]:
        """Zones beyond the likeliest four share what those leave."""
        found = self.map_.locate_levels(rssi)
        zones = np.column_stack([found.zone, found.other_zones])
        row, rank = np.nonzero(zones != "")
        chances = np.zeros((len(zones), len(self.classes_)))
        chances[row, zones[row, rank].astype(int)] = np.c_[found.confidence, found.other_chances][row, rank]
        left = np.maximum(1 - chances.sum(axis=1, keepdims=True), 0)
        return chances + left / len(self.classes_), found.zone != ""


def make_classifier(name: str = "default", **settings: Any) -> ZoneClassifier | NeighbourClassifier:
    """An estimator by the name that it has on the command line."""
    if name not in ESTIMATORS:
        raise BadInputError(f"there is no estimator {name!r}; there are {', '.join(ESTIMATORS)}")
    if name == "default":
        return ZoneClassifier(**settings)
    return FreeLocKNN(**settings) if name == "freeloc" else RawKNN(**settings)
