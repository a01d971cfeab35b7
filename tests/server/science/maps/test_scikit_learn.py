"""The classifiers as a researcher uses them: DataFrames, pipelines, pickles and scikit-learn's checks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from roomprint.science import FreeLocKNN, RawKNN, Recipe, ZoneClassifier, build_map
from roomprint.science.simulation import Building
from roomprint_shared.errors import BadInputError

pytestmark = pytest.mark.slow

SURVEY, QUERIES = Building().survey(points=2), Building().survey(seed=2, points=1, visits=1)
MONITORS = list(SURVEY.monitors)
each_model = pytest.mark.parametrize("model", [ZoneClassifier(tune=False), FreeLocKNN(), RawKNN()], ids=repr)


def cannot_apply(model):
    reason = "It asks for 1e-7, and scores are float32, whose rounding depends on the batch's size."
    return {"check_methods_subset_invariance": reason} if isinstance(model, ZoneClassifier) else {}


@parametrize_with_checks([ZoneClassifier(), FreeLocKNN(), RawKNN()], expected_failed_checks=cannot_apply)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@each_model
def test_every_form_of_the_data_gives_the_same_chances(model):
    expected = clone(model).fit(SURVEY.rssi, SURVEY.zone).predict_proba(QUERIES.rssi)
    assert np.isneginf(QUERIES.rssi).any()
    for form in (
        lambda rows: rows.to_frame().assign(notes="by the door", id=range(len(rows)), lon=-70.5),
        lambda rows: rows.to_frame("polars"),
        lambda rows: rows.to_frame()[MONITORS].to_numpy(),
        lambda rows: rows.to_frame()[MONITORS].convert_dtypes().to_numpy(),
        lambda rows: rows.to_frame()[MONITORS].fillna(100).to_numpy().tolist(),
        lambda rows: rows.to_frame()[MONITORS].fillna(-110),
    ):
        fitted = pickle.loads(pickle.dumps(clone(model).fit(form(SURVEY), pd.Series(SURVEY.zone))))
        np.testing.assert_array_equal(fitted.predict_proba(form(QUERIES)), expected)
        np.testing.assert_allclose(fitted.predict_proba(form(QUERIES)[:1]), expected[:1], atol=1e-4)


@each_model
@pytest.mark.parametrize("names", [MONITORS, list(range(len(MONITORS)))], ids=["text", "numbers"])
def test_columns_are_matched_by_name_and_a_missing_one_was_not_listening(model, names):
    train, test = (pd.DataFrame(rows.rssi, columns=names) for rows in (SURVEY, QUERIES))
    fitted = clone(model).fit(train, SURVEY.zone)
    np.testing.assert_array_equal(fitted.predict(test[names[::-1]]), fitted.predict(QUERIES.rssi))
    without = QUERIES.with_monitors(MONITORS[1:]).levels_at(MONITORS)
    np.testing.assert_array_equal(fitted.predict_proba(test[names[1:]]), fitted.predict_proba(without))


def test_the_default_classifier_answers_as_the_map_does():
    labels = {name: getattr(SURVEY, name) for name in ("xy", "floor", "device", "time")}
    fitted = ZoneClassifier(tune=False).fit(SURVEY.rssi, SURVEY.zone, **labels)
    found = build_map(SURVEY, Recipe(tune=False)).locate(QUERIES)
    np.testing.assert_array_equal(fitted.predict(QUERIES.rssi), found.zone)


@each_model
@pytest.mark.parametrize(("zones", "none"), [(["a", "b"], ""), ([0, 1], -1), ([-1, 0], -2)])
def test_a_fingerprint_that_nothing_heard_gets_no_class(model, zones, none):
    fitted = clone(model).fit([[-50, -80], [-80, -50]], zones)
    assert fitted.predict([[np.nan, 100], [-80, -50]]).tolist() == [none, zones[1]]
    assert fitted.predict_proba([[np.nan, np.nan]]).tolist() == [[0.5, 0.5]]


def test_a_training_row_that_nothing_heard_has_no_vote():
    fitted = RawKNN(1).fit([[np.nan], [-90], [-50]], ["silent", "far", "near"])
    assert (fitted.predict([[-99]]).tolist(), fitted.neighbours([[-99]]).tolist()) == (["far"], [[1]])


@each_model
def test_labels_left_in_an_array_and_missing_zones_are_refused(model):
    with pytest.raises(BadInputError, match=r"X\[:, 0\] holds no levels"):
        clone(model).fit(np.c_[SURVEY.xy, SURVEY.rssi], SURVEY.zone)
    with pytest.raises(BadInputError, match="is not a level"):
        clone(model).fit(SURVEY.to_frame().to_numpy(), SURVEY.zone)
    for zones in (["hall", np.nan], pd.Series(["hall", None], dtype="string")):
        with pytest.raises(BadInputError, match="1 missing label"):
            clone(model).fit([[-50], [-60]], zones)


@each_model
def test_scaled_features_are_brought_back_to_dbm_with_a_warning(model):
    with pytest.warns(UserWarning, match="not in dBm"):
        pipeline = make_pipeline(StandardScaler(), clone(model)).fit(SURVEY.to_frame()[MONITORS], SURVEY.zone)
    assert pipeline.score(QUERIES.to_frame()[MONITORS], QUERIES.zone) > 0.7


def test_a_search_over_a_pipeline_of_frames():
    frame, folds = SURVEY.to_frame(), {"groups": SURVEY.device}
    pipeline = make_pipeline(FunctionTransformer(), RawKNN())
    search = GridSearchCV(pipeline, {"rawknn__n_neighbors": [1, 5]}, cv=GroupKFold(3), error_score="raise")
    best = search.fit(frame, frame["zone"], **folds).best_estimator_
    guesses = cross_val_predict(best, SURVEY.rssi, SURVEY.zone, cv=GroupKFold(3), **folds)
    assert search.best_score_ == pytest.approx(np.mean(guesses == SURVEY.zone), abs=0.005)
