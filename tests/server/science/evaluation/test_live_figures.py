"""An evaluation is of the map as it would go live, and gives one figure wherever it is shown."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.verdict import verdict_of
from roomprint.science.evaluation import EvaluateOptions, compare, evaluate
from roomprint.science.evaluation.sentences import own_figure
from roomprint.science.evaluation.virtual import live_effect
from roomprint.science.interpolation import DensifyOptions, densify
from roomprint.science.maps.gaps import GAP_EXPONENT, gap_factor
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint.science.model_selection import make_folds
from roomprint.science.model_selection.ranges import error_range, share_range
from roomprint.science.progress import silent
from roomprint.science.simulation import Building
from roomprint_shared.errors import BadInputError

pytestmark = pytest.mark.slow

BUILDING = Building()
SURVEY = replace(BUILDING.survey(), time=np.full(504, np.nan))
ONE_ROUND = SURVEY.take(SURVEY.device == "surveyor-1")
LATER = replace(BUILDING.survey(seed=1), time=SURVEY.time)
KNN = EvaluateOptions(estimator="knn")


def rows_of(count, **labels):
    return Survey.of(["a"], np.full((count, 1), -60), **labels)


def two_rooms(noise_db, stay_s=50, step_s=1):
    """One device that goes back and forth between two rooms, whose levels are 10 dB apart."""
    in_hall = np.arange(10 * stay_s) // stay_s % 2 == 0
    rssi = np.where(in_hall[:, None], [-60, -70], [-70, -60])
    rssi = rssi + np.random.default_rng(0).normal(0, noise_db, rssi.shape)
    zone = np.where(in_hall, "hall", "study")
    return Survey.of(["a", "b"], rssi, zone=zone, time=step_s * np.arange(len(zone)))


def test_the_verdict_comes_true_on_later_surveys():
    weak = SURVEY.with_monitors(SURVEY.monitors[::2])
    later = Survey.joined([BUILDING.survey(seed, repeats=1) for seed in range(1, 11)])
    right = (
        build_map(weak, Recipe(tune=False)).locate_levels(later.levels_at(weak.monitors)).zone == later.zone
    )
    verdict, truth = verdict_of(evaluate(weak)), right.mean()
    assert verdict.figure == pytest.approx(truth, abs=0.04)
    assert verdict.figure - 0.15 < verdict.range.low < truth < verdict.range.high < verdict.figure + 0.15
    assert f"(likely {verdict.range.low:.0%} to {verdict.range.high:.0%})" in verdict.sentence


def test_a_comparison_and_a_summary_have_each_surveys_own_figures():
    fewer = ONE_ROUND.take(slice(12, None))
    result, own = compare(fewer, ONE_ROUND), evaluate(ONE_ROUND, layout=BUILDING.layout)
    assert (result.before, result.after) == (evaluate(fewer), evaluate(ONE_ROUND))
    summary = build_map(ONE_ROUND, layout=BUILDING.layout).summary["held_out"]
    assert summary["zone_accuracy"] == round(own.accuracy, 3)
    assert summary["mean_error_range_m"] == pytest.approx(own.mean_error_range_m.model_dump(), abs=0.005)


def test_the_error_in_use_is_less_than_at_held_out_points_only_where_those_leave_larger_gaps():
    def share(xy, split="point"):
        rows = rows_of(2 * len(xy), xy=np.tile(xy, (2, 1)), device=np.repeat(["one", "other"], len(xy)))
        return gap_factor(rows, make_folds(rows, split, 5, 0))

    grid = 3.0 * np.mgrid[:10, :10].reshape(2, -1).T
    assert share(grid) == pytest.approx(0.38**GAP_EXPONENT, abs=0.02)
    assert share(np.r_[grid, grid + 500]) == pytest.approx(share(grid), abs=0.01)
    assert share(np.random.default_rng(0).uniform(0, 100, (300, 2))) > 0.93
    assert share(grid, "device") == share(grid[:10]) == share(grid[:3]) == 1


def test_the_expected_error_is_the_figure_of_the_verdict_the_comparison_and_the_map():
    xy = np.repeat(3.0 * np.mgrid[:6, :6].reshape(2, -1).T, 2, axis=0)
    metres = np.linalg.norm(xy[:, None] - [[0, 0], [15, 0], [7, 15]], axis=2)
    rssi = np.random.default_rng(0).normal(-45 - 25 * np.log10(1 + metres), 4)
    survey = Survey.of(["a", "b", "c"], rssi, xy=xy)
    result = compare(survey, survey).after
    verdict, shown = verdict_of(result), own_figure(result, "mean_error_m")
    assert verdict.range.low < verdict.figure == result.expected_error_m < 0.8 * result.error.mean_m
    assert shown.startswith(f"{verdict.figure:.1f} m")
    assert f"mean error {result.error.mean_m:.2f} m," in result.summary
    assert f"expect a mean error of {shown}" in result.summary
    assert build_map(survey).summary["held_out"]["expected_error_m"] == round(verdict.figure, 2)


def test_corrections_train_every_fold_and_are_never_tested():
    weak = ONE_ROUND.with_monitors(SURVEY.monitors[::2])
    corrected = replace(LATER.with_monitors(weak.monitors), row=LATER.row * 0)
    before, after = evaluate(weak), evaluate(Survey.joined([weak, corrected]))
    assert after.rows == before.rows
    assert after.accuracy > before.accuracy
    assert evaluate(corrected).rows == len(corrected)


def test_devices_that_surveyed_the_same_zones_are_in_different_folds():
    device = np.arange(12)
    folds = make_folds(rows_of(12, device=device.astype(str), zone=(device % 6).astype(str)), "auto", 2, 0)
    assert (folds.unit, folds.judged.all()) == ("device", True)


def test_one_round_of_visits_is_held_out_together():
    folds = make_folds(rows_of(9, zone=list("abc" * 3), time=200 * np.arange(9)), "visit", 5, 0)
    assert folds.fold.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_a_walk_that_comes_back_keeps_its_ground_and_a_survey_of_points_does_not():
    x = np.abs(np.arange(400) % 80 - 40) * 0.8
    assert make_folds(rows_of(400, xy=np.c_[x, 0 * x], time=np.arange(400)), "auto", 5, 0).unit == "visit"
    twice = rows_of(20, xy=np.c_[np.arange(20) % 10 * 4, np.zeros(20)], device=np.repeat(["p", "q"], 10))
    assert make_folds(twice, "auto", 5, 0).unit == "point"


def test_the_range_holds_another_device_about_four_times_in_five():
    random, held = np.random.default_rng(0), []
    rows = rows_of(
        200, device=np.repeat(np.arange(10), 20).astype(str), zone=np.tile(np.arange(20), 10).astype(str)
    )
    for _ in range(200):
        chance, mean_m = random.beta(8, 3, 11), random.lognormal(1, 0.3, 11)
        share = share_range(1.0 * (random.random(200) < np.repeat(chance[:10], 20)), rows)
        error = error_range(random.exponential(np.repeat(mean_m[:10], 20)), rows)
        held.append([share.low < chance[10] < share.high, error.low < mean_m[10] < error.high])
    assert np.mean(held, axis=0) == pytest.approx([0.83, 0.83], abs=0.1)


def test_a_few_stops_without_an_error_prove_little():
    likely = share_range(np.ones(400), rows_of(400, zone=np.repeat(list("abcd"), 100)))
    assert likely.low < 0.8
    assert likely.high == 1


def test_tracking_is_measured_on_held_out_periods_with_their_moves():
    result = evaluate(two_rooms(noise_db=7))
    assert result.tracking.moves >= 4
    assert result.accuracy + 0.02 < result.tracking.time_right < 0.99
    assert f"{result.tracking.time_right:.0%} of the time" in verdict_of(result).tracking
    survey = two_rooms(noise_db=7)
    shuffled = replace(survey, rssi=np.random.default_rng(0).permutation(survey.rssi))
    assert evaluate(shuffled).tracking.time_right < 0.75


def test_rows_far_apart_in_time_give_no_tracking_figure_and_the_verdict_says_so():
    result = evaluate(two_rooms(noise_db=7, step_s=30))
    assert result.tracking is None
    assert "could not be tested" in verdict_of(result).tracking


def test_a_test_survey_is_located_as_the_densified_map_would_locate_it():
    dense = densify(ONE_ROUND, "idw").survey
    right = build_map(dense, Recipe(estimator="knn")).locate_levels(LATER.rssi).zone == LATER.zone
    result = compare(ONE_ROUND, dense, KNN, test=LATER)
    assert result.after.accuracy == pytest.approx(right.mean())
    assert result.after.accuracy != result.before.accuracy
    assert result.differences == [f"{dense.virtual.sum():,} virtual points added"]


def test_virtual_points_serve_a_fold_without_giving_its_held_out_rows_away():
    copies = replace(ONE_ROUND, virtual=~ONE_ROUND.virtual)
    plain, dense = (evaluate(each, KNN) for each in (ONE_ROUND, Survey.joined([ONE_ROUND, copies])))
    assert dense.rows == plain.rows
    assert dense.error.mean_m != plain.error.mean_m
    assert dense.error.mean_m > 0.7 * plain.error.mean_m


@pytest.mark.parametrize(("step", "words"), [(1, "ignores these points"), (3, "its mean error from")])
def test_densifying_says_what_it_does_for_the_default_estimator(step, words):
    dense = densify(ONE_ROUND.take(slice(None, None, step)), "gp")
    assert words in live_effect(dense, Layout(), DensifyOptions(), silent)
    if step == 1:
        assert evaluate(dense.survey, test=LATER) == evaluate(ONE_ROUND, test=LATER)


def test_any_classifier_is_tested_on_the_same_folds_and_left_unfitted():
    trees = ExtraTreesClassifier(10)
    options = EvaluateOptions(estimator=trees)
    result = compare(SURVEY, SURVEY, EvaluateOptions(estimator=DummyClassifier()), after_options=options)
    assert (result.verdict, result.after.estimator, result.after.error) == (
        "better",
        "ExtraTreesClassifier",
        None,
    )
    assert result.before.accuracy < 0.1 < 0.7 < result.after.accuracy
    assert result.after == evaluate(SURVEY, options)
    assert not hasattr(trees, "classes_")


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_without_zones_a_classifier_chooses_among_points():
    bare = replace(SURVEY, zone=np.full(len(SURVEY), ""))
    assert 1 < evaluate(bare, EvaluateOptions(estimator=KNeighborsClassifier(1))).error.mean_m < 4
    with pytest.raises(BadInputError, match="KNeighborsClassifier cannot use this survey"):
        evaluate(bare, EvaluateOptions(estimator=KNeighborsClassifier(1000)))


@pytest.mark.parametrize("given", [Ridge(), ExtraTreesClassifier, "sklearn.svm.SVC", ["knn"]])
def test_what_is_no_classifier_is_refused_and_a_name_imports_nothing(given):
    with pytest.raises(ValidationError, match="classifier"):
        EvaluateOptions(estimator=given)
