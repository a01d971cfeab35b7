"""Locating with any scikit-learn classifier, so that it is tested on the same folds as our estimators."""

import numpy as np

from roomprint.science.data.fingerprints import Levels
from roomprint.science.data.grouping import numbered, points
from roomprint.science.data.survey import Survey
from roomprint.science.data.ternary import NOT_HEARD_DBM, raw_vectors
from roomprint.science.evaluation.results import Classifier
from roomprint.science.model_selection import Predictions
from roomprint.science.progress import Progress
from roomprint.science.spatial.cells import Cells
from roomprint_shared.errors import BadInputError


def locate_with_classifier(
    classifier: Classifier, seed: int, train: Survey, test: Survey, progress: Progress
) -> Predictions:
    """Fit a clone to `train`, and predict `test`. The classes are zones or, where there are none, points.

    A `random_state` that is not set takes the seed, so that the same input gives the same result.
    """
    from sklearn.base import clone

    by_zone = bool(train.has_zone.any())
    train = train.take(train.has_zone if by_zone else train.has_position)
    label = numbered(train.zone) if by_zone else points(train)
    model = clone(classifier)
    unset = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unset, seed))
    try:
        model.fit(_features(train.rssi), label)
        found = Cells.of(train, label).take(
            np.ravel(model.predict(_features(test.levels_at(train.monitors))))
        )
    except ValueError as error:
        raise BadInputError(f"{type(classifier).__name__} cannot use this survey: {error}") from error
    return Predictions(found.zone, found.floor, found.xy * np.nan if by_zone else found.xy)


def _features(rssi: Levels) -> Levels:
    """Raw vectors. Most classifiers refuse NaN, so a monitor that was not listening counts as not hearing."""
    return np.asarray(np.nan_to_num(raw_vectors(rssi), nan=NOT_HEARD_DBM))
