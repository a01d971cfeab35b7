"""What the scikit-learn classifiers share: how they read `X` and `y`, and how they say "no answer"."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y

from roomprint.science.data.columns import filler, has_dbm
from roomprint.science.data.fingerprints import NOT_HEARD, Fingerprints, Floats, Ints, Levels, Mask
from roomprint.science.data.frames import cells_of, is_missing
from roomprint.science.data.inputs import as_cells, in_dbm, is_empty, numbers_of
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import counted

# Features on another scale are stretched over the levels that are usual indoors.
_USUAL_DBM: Final = (-95.0, -35.0)


class FingerprintClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Zones from fingerprints. `X` is (fingerprints, monitors), and is read as a table's cells are."""

    def predict_proba(self, X: Any) -> Floats:
        """(queries, classes). All are equally likely for a fingerprint that no monitor heard."""
        chances, answered = self._chances(self._queries(X))
        return np.where(answered[:, None], chances, 1 / len(self.classes_))

    def predict(self, X: Any) -> NDArray[Any]:
        """(queries,): the likeliest class. Where no monitor heard anything, "", or -1 among numbers."""
        chances, answered = self._chances(self._queries(X))
        best = np.asarray(self.classes_[chances.argmax(axis=1)])
        if answered.all():
            return best
        if best.dtype.kind in "OU":
            return np.where(answered, best, "")
        # A basement may be floor -1, so the mark is below every class.
        return np.where(answered, best, np.int64(min(0, int(self.classes_[0])) - 1))

    @abstractmethod
    def _chances(self, rssi: Levels) -> tuple[Floats, Mask]:
        """Each class's probability, (queries, classes), and which queries could be answered."""

    def _training_set(self, X: Any, y: ArrayLike) -> tuple[Levels, Ints]:
        """The levels, and each row's index into `classes_`. Remembers how to read the queries."""
        monitors, values = (None, X) if issparse(X) else numbers_of(X)
        values, labels = check_X_y(values, _labels(y), ensure_all_finite=False, estimator=self)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        self.n_features_in_ = values.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if monitors is not None:
            self.feature_names_in_ = np.array(monitors, object)
        cells = as_cells(values)
        self.filler_, self.range_ = filler(cells), None
        if has_dbm(cells):
            _check_no_labels(cells, values)
        elif len(finite := values[np.isfinite(values)]):
            self.range_ = float(finite.min()), float(finite.max())
            warnings.warn(
                "X is not in dBm, so its range is taken for -95 to -35 dBm; unscaled levels work better",
                stacklevel=3,
            )
        return self._levels(values), numbers

    def _queries(self, X: Any) -> Levels:
        check_is_fitted(self)
        known = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        monitors, values = (None, X) if issparse(X) else numbers_of(X, known)
        levels = self._levels(check_array(values, ensure_all_finite=False, estimator=self))
        if monitors is not None and known is not None:
            return Fingerprints(monitors, levels).levels_at(known)
        if monitors is not None:
            warnings.warn("the classifier was fitted without names, so X's columns go by order", stacklevel=3)
        if levels.shape[1] != self.n_features_in_:
            raise BadInputError(
                f"X has {levels.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: one for each monitor"
            )
        return levels

    def _levels(self, values: Levels) -> Levels:
        if self.range_ is None:
            return in_dbm(values, self.filler_)
        (low, high), (weak, loud) = self.range_, _USUAL_DBM
        stretched = weak + (values - low) * ((loud - weak) / (high - low or 1))
        return np.where(is_empty(values), np.float32(NOT_HEARD), stretched)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _labels(y: ArrayLike | None) -> NDArray[Any] | None:
    if y is None:
        return None  # scikit-learn says what is wrong
    labels = cells_of(y)
    if missing := int(is_missing(labels).sum()):
        raise BadInputError(f"y has {counted(missing, 'missing label')} (NaN or None); drop those rows")
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _check_no_labels(cells: Levels, values: Levels) -> None:
    """An array has no names to tell a column of positions or times by, so its numbers must."""
    for column in np.flatnonzero(np.isposinf(cells).any(axis=0)).tolist():
        if not has_dbm(cells[:, column]):
            example = values[np.isposinf(cells[:, column]), column][0]
            raise BadInputError(
                f"X[:, {column}] holds no levels, but numbers such as {example:g}; "
                "leave out the columns of labels, or pass a DataFrame"
            )
