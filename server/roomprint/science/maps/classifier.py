"""The default estimator as a scikit-learn classifier, for pipelines and cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.survey import Survey
from roomprint.science.estimators import BASELINES
from roomprint.science.estimators.neighbours import NeighbourClassifier
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint_shared.errors import BadInputError


class ZoneClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Zones from fingerprints in dBm, where minus infinity is not heard and NaN is not listening.

    >>> ZoneClassifier().fit([[-50, -80], [-80, -50]], ["hall", "study"]).predict([[-62, -88]]).tolist()
    ['hall']
    """

    def __init__(self, tune: bool = True, seed: int = 0) -> None:
        self.tune = tune
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike, **labels: ArrayLike) -> Self:
        """`X` is (fingerprints, monitors). `labels` may add a survey's `xy`, `floor`, `device` and `time`."""
        rssi, zones = validate_data(self, X, y, dtype=np.float32, ensure_all_finite=False)
        self.classes_, numbers = np.unique(zones, return_inverse=True)
        monitors = [str(column) for column in range(rssi.shape[1])]
        survey = Survey.of(monitors, rssi, zone=numbers.astype(np.str_), **labels)
        self.map_ = build_map(survey, Recipe(tune=self.tune, seed=self.seed))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(queries, classes). Zones beyond the likeliest four share what those leave."""
        check_is_fitted(self)
        found = self.map_.locate(
            validate_data(self, X, dtype=np.float32, ensure_all_finite=False, reset=False)
        )
        zones = np.column_stack([found.zone, found.other_zones])
        row, rank = np.nonzero(zones != "")
        chances = np.zeros((len(zones), len(self.classes_)))
        chances[row, zones[row, rank].astype(int)] = np.c_[found.confidence, found.other_chances][row, rank]
        return np.asarray(
            chances + np.maximum(1 - chances.sum(axis=1, keepdims=True), 0) / len(self.classes_)
        )

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest zone of each fingerprint, (queries,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def make_classifier(name: str = "default", **settings: Any) -> ZoneClassifier | NeighbourClassifier:
    """An estimator by the name that it has on the command line."""
    classifiers: dict[str, type[ZoneClassifier | NeighbourClassifier]] = {
        "default": ZoneClassifier,
        **BASELINES,
    }
    if name not in classifiers:
        raise BadInputError(f"there is no estimator {name!r}; there are {', '.join(classifiers)}")
    return classifiers[name](**settings)
