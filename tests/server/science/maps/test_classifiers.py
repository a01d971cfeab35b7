import doctest
import subprocess
import sys

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import NearestNeighbors

from roomprint import science
from roomprint.science import NOT_LISTENING, FreeLocKNN, RawKNN, make_classifier, raw_vectors
from roomprint.science.simulation import Building
from roomprint_shared.errors import BadInputError
from tests.reference import ROOT

SURVEY = Building().survey(points=2)
NAMES = {"default": {"tune": False}, "freeloc": {}, "knn": {}}


@pytest.mark.parametrize("name", NAMES)
def test_each_works_in_scikit_learn_and_fails_on_shuffled_zones(name):
    def accuracy(zones):
        model = make_classifier(name, **NAMES[name])
        return cross_val_score(model, SURVEY.rssi, zones, groups=SURVEY.device, cv=GroupKFold(3)).mean()

    assert accuracy(SURVEY.zone) > 0.7
    assert accuracy(np.random.default_rng(0).permutation(SURVEY.zone)) < 0.2


@pytest.mark.parametrize("name", NAMES)
def test_the_estimator_contract(name):
    model = make_classifier(name, **NAMES[name])
    with pytest.raises(NotFittedError):
        model.predict(SURVEY.rssi)
    numbers = np.unique(SURVEY.zone, return_inverse=True)[1]
    chances = model.fit(SURVEY.rssi, numbers).predict_proba(SURVEY.rssi)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert (model.classes_[chances.argmax(axis=1)] == numbers).mean() > 0.9
    with pytest.raises(ValueError, match="features"):
        model.predict(SURVEY.rssi[:, 1:])


def test_raw_neighbours_are_those_of_scikit_learn():
    train, test = SURVEY.rssi[::2], SURVEY.rssi[1::2]
    theirs = NearestNeighbors().fit(raw_vectors(train)).kneighbors(raw_vectors(test))[1]
    np.testing.assert_array_equal(RawKNN().fit(train, SURVEY.zone[::2]).neighbours(test), theirs)


@pytest.mark.parametrize("model", [RawKNN(1), FreeLocKNN(1)])
def test_not_listening_is_not_taken_for_not_heard(model):
    model.fit([[-40, -60, -70], [-np.inf, -70, -68]], ["near", "far"])
    assert model.predict([[NOT_LISTENING, -60, -70], [-np.inf, -60, -70]]).tolist() == ["near", "far"]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(BadInputError, match="default, freeloc, knn"):
        make_classifier("forest")


def test_every_public_name_exists():
    assert all(getattr(science, name) is not None for name in science.__all__)
    assert not hasattr(science, "np")


def test_importing_the_package_is_light_and_tracking_needs_no_tsne():
    code = (
        "import sys, roomprint.science as science; assert 'numpy' not in sys.modules;"
        "science.Tracker; assert 'openTSNE' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_examples_of_the_manual_run():
    results = doctest.testfile(str(ROOT / "docs/reference/python.md"), module_relative=False)
    assert (results.failed, results.attempted > 20) == (0, True)
