from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.science.data.grouping import stops
from roomprint.science.data.survey import Survey
from roomprint.science.evaluation import EvaluateOptions, compare, evaluate
from roomprint.science.evaluation.quick import NEIGHBOURS, Products, nearest
from roomprint.science.interpolation import densify
from roomprint.science.model_selection import make_folds
from roomprint.science.simulation import Building
from roomprint.science.spatial.neighbours import smallest
from roomprint_shared.errors import BadInputError
from tests.faulty_surveys import QUICK

SURVEY = Building().survey()
WEAK = SURVEY.with_monitors(SURVEY.monitors[::3])


def levels(seed, rows, not_listening):
    random = np.random.default_rng(seed)
    rssi = random.uniform(-100, -40, (rows, 6)).astype(np.float32)
    rssi[random.random(rssi.shape) < 0.3] = -np.inf
    rssi[random.random(rssi.shape) < not_listening] = np.nan
    return rssi


@given(st.integers(0, 999), st.sampled_from([0, 0.2]), st.sampled_from([0, 0.2]), st.integers(0, 5))
def test_taking_a_monitor_out_equals_never_having_had_it(seed, queries_off, references_off, monitor):
    queries, references = levels(seed, 5, queries_off), levels(seed + 1, 9, references_off)
    expected = Products(np.delete(queries, monitor, 1), np.delete(references, monitor, 1)).distances()
    products = Products(queries, references)
    np.testing.assert_allclose(
        products.distances(np.array([3, 1]), without=monitor), expected[[3, 1]], atol=1e-4
    )
    products.remove(monitor)
    np.testing.assert_allclose(products.distances(), expected, atol=1e-4)


@given(st.integers(0, 999), st.sampled_from([0, 0.2]))
def test_the_fast_path_finds_the_same_distances(seed, off):
    queries, references = levels(seed, 5, off), levels(seed + 1, 9, off)
    expected = smallest(Products(queries, references).distances(), NEIGHBOURS).distance
    np.testing.assert_allclose(nearest(queries, references).distance, expected, atol=1e-3)


def test_not_listening_is_no_evidence_but_not_heard_is():
    reference = np.array([[-50, -60]], np.float32)
    distance = nearest(np.array([[-50, np.nan], [-50, -np.inf]], np.float32), reference).distance[:, 0]
    assert distance[0] == pytest.approx(0, abs=1e-5)
    assert distance[1] > 0.1


def test_a_good_survey_scores_well_and_its_figures_add_up():
    result = evaluate(SURVEY, QUICK)
    counts = np.array(result.confusion.counts)
    assert (result.split, result.judged_rows, result.unjudged) == ("device", len(SURVEY), [])
    assert result.accuracy > 0.9
    assert result.error.median_m < result.error.p90_m < 5
    assert result.accuracy == pytest.approx(counts.trace() / counts.sum())
    assert [zone.accuracy for zone in result.zones] == pytest.approx(counts.diagonal() / counts.sum(axis=1))


@pytest.mark.parametrize("estimator", ["default", "freeloc", "knn"])
def test_the_estimators_that_go_live_can_be_tested(estimator):
    small = Building().survey(visits=2, points=3, repeats=1)
    result = evaluate(small, EvaluateOptions(estimator=estimator, interpolation="none"))
    assert result.estimator == estimator
    assert result.accuracy > 0.5


@pytest.mark.parametrize("split", ["device", "point", "visit"])
def test_repeats_of_a_point_cannot_flatter_meaningless_zones(split):
    """Each visit gets a random zone. A split by rows would find its repeats, and score well."""
    zone = np.random.default_rng(0).choice(list("abcdefgh"), len(SURVEY))[stops(SURVEY)]
    assert evaluate(replace(SURVEY, zone=zone), QUICK.model_copy(update={"split": split})).accuracy < 0.25


def test_a_zone_that_was_visited_once_is_unjudged_and_not_wrong():
    survey = replace(SURVEY, xy=SURVEY.xy * np.nan)
    result = evaluate(survey.take((survey.zone != "lab") | (survey.device == "surveyor-1")), QUICK)
    lab = next(zone for zone in result.zones if zone.zone == "lab")
    assert (result.unjudged, lab.accuracy, lab.visits) == (["lab"], None, 1)
    assert result.judged_rows == result.rows - lab.rows


@pytest.mark.parametrize("timed", [True, False])
def test_one_walk_without_positions_is_never_cut_into_neighbouring_rows(timed):
    once = SURVEY.take(SURVEY.device == "surveyor-1")
    once = replace(once, xy=once.xy * np.nan, time=once.time if timed else once.time * np.nan)
    result = evaluate(once.take(np.random.default_rng(0).permutation(len(once))), QUICK)
    assert (result.split, result.accuracy, len(result.unjudged)) == (None, None, 14)
    with pytest.raises(BadInputError, match="all one device"):
        evaluate(once, EvaluateOptions(split="device"))


def test_on_a_continuous_walk_no_row_trains_the_row_beside_it():
    seconds = np.arange(200.0)
    walk = Survey.of(["a"], np.full(200, -60), xy=np.c_[0.6 * seconds, 0 * seconds], time=seconds)
    folds = make_folds(walk, "auto", 5, seed=0)
    for fold, train in enumerate(folds.train):
        assert np.abs(seconds[train][:, None] - seconds[folds.fold == fold]).min() > 2
        assert train.mean() > 0.5


def test_virtual_points_are_never_test_data():
    assert evaluate(densify(SURVEY, "idw").survey, QUICK) == evaluate(SURVEY, QUICK)


def test_zones_follow_the_layout():
    bare = replace(SURVEY, zone=np.full(len(SURVEY), ""))
    assert evaluate(bare, QUICK).accuracy is None
    assert evaluate(bare, QUICK, Building().layout) == evaluate(SURVEY, QUICK)


def test_a_separate_test_survey_is_matched_by_monitor_name():
    other = Building().survey(seed=1)
    result = evaluate(SURVEY, QUICK, test=other.with_monitors(other.monitors[::-1]))
    assert (result.split, result.rows) == ("test survey", len(other))
    assert result.accuracy > 0.9


def test_more_monitors_are_better_and_fewer_are_worse():
    gain, loss = compare(WEAK, SURVEY, QUICK), compare(SURVEY, WEAK, QUICK)
    assert (gain.verdict, gain.basis, loss.verdict) == ("better", "shared rows", "worse")
    assert gain.differences[0].startswith("8 monitors added")
    assert gain.changes[0].low < gain.changes[0].after - gain.changes[0].before < gain.changes[0].high


def test_another_walk_of_the_same_building_is_no_progress():
    results = [compare(SURVEY, Building().survey(seed), QUICK) for seed in range(1, 9)]
    assert {result.basis for result in results} == {"own rows"}
    assert sum(result.verdict != "unclear" for result in results) <= 1


def test_the_order_of_rows_is_no_change():
    result = compare(WEAK, WEAK.take(np.arange(len(WEAK))[::-1]), QUICK.model_copy(update={"split": "point"}))
    assert (result.verdict, result.differences) == ("unclear", [])
    assert result.changes[0].after == pytest.approx(result.changes[0].before, abs=0.005)


def test_deleting_the_hard_zones_is_not_credited_with_their_errors():
    hardest = sorted(evaluate(WEAK, QUICK).zones, key=lambda zone: zone.accuracy)[:4]
    result = compare(WEAK, WEAK.take(~np.isin(WEAK.zone, [zone.zone for zone in hardest])), QUICK)
    assert result.changes[0].before > result.before.accuracy + 0.05
    assert "fewer zones are easier" in result.summary


def test_a_second_visit_is_seen_to_make_a_map_judgeable():
    both = replace(SURVEY, xy=SURVEY.xy * np.nan)
    result = compare(both.take(both.device == "surveyor-1"), both, QUICK)
    assert result.summary.startswith("Only the newer map can be judged")
