import numpy as np
import pytest

from roomprint.science import Survey
from roomprint.science.data.grouping import visits
from roomprint.science.data.walks import ENOUGH_VISITS, coverage
from roomprint.science.evaluation import EvaluateOptions, evaluate
from roomprint.science.evaluation.scoring import folds_for
from roomprint.science.model_selection.folds import groups, held_out
from roomprint.science.simulation import Building

SURVEY = Building().survey(visits=3, points=2, repeats=3)


def rows_of(count, **labels):
    return Survey.of(["a"], np.full(count, -60), **labels)


@pytest.mark.parametrize("by", ["device", "visit", "point", "stretch"])
def test_each_row_is_tested_once_and_no_group_is_on_both_sides(by):
    group, folds = groups(SURVEY, by), held_out(SURVEY, by)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(SURVEY)))
    assert all(set(group[fold.train]).isdisjoint(group[fold.test]) for fold in folds)


def test_a_visit_ends_with_a_pause_a_stay_elsewhere_or_another_device():
    survey = rows_of(6, zone=list("aaabaa"), time=[0, 60, 900, 901, 910, 910], device=list("pppppq"))
    assert visits(survey).tolist() == [0, 0, 1, 3, 2, 4]


def test_a_step_over_the_threshold_and_a_table_without_times_start_no_visit():
    assert visits(rows_of(4, zone=list("aaba"), time=range(4))).tolist() == [0, 0, 1, 0]
    assert visits(rows_of(4, zone=list("abab"))).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(("timed", "count"), [(True, 2), (False, 1)])
@pytest.mark.parametrize("placed", [False, True])
def test_coverage_and_evaluate_count_the_same_visits(timed, count, placed):
    zone = np.repeat(["hall", "kitchen"] * 2, 10)
    rssi = np.where((zone == "hall")[:, None], [-50, -75], [-75, -50]) + np.arange(40)[:, None] % 3
    xy = np.where((zone == "hall")[:, None], [1, 1], [6, 1]) if placed else np.nan
    survey = Survey.of(["a", "b"], rssi, zone=zone, xy=xy, time=np.arange(40) if timed else np.nan)
    found = evaluate(survey, EvaluateOptions(estimator="knn"))
    assert [cover.visits for cover in coverage(survey).values()] == [count, count]
    assert [score.visits for score in found.zones] == [count, count]
    assert found.judged_rows == (40 if count >= ENOUGH_VISITS else 0)


@pytest.mark.parametrize("by", [None, "point", "visit", "stretch"])
def test_on_a_continuous_walk_no_test_row_has_the_next_second_in_training(by):
    seconds = np.arange(400)
    xy = np.column_stack([np.abs(seconds % 40 - 20), seconds // 40]) * 0.8
    splits = held_out(rows_of(400, xy=xy, time=seconds), by)
    assert len(splits) > 1
    assert all(np.abs(split.train[:, None] - split.test).min() > 2 for split in splits)


@pytest.mark.parametrize(
    ("labels", "unit"),
    [({"device": np.repeat(["p", "q"], 16)}, "device"), ({"time": np.arange(32)}, "visit")],
)
def test_held_out_gives_the_splits_that_evaluate_uses(labels, unit):
    survey = rows_of(32, zone=np.repeat(list("abab"), 8), **labels)
    folds = folds_for(survey, EvaluateOptions())
    assert folds.unit == unit
    assert [split.train.tolist() for split in held_out(survey)] == [
        np.flatnonzero(train).tolist() for train in folds.train
    ]


def test_zones_visited_once_are_held_out_in_stretches():
    survey = rows_of(80, zone=np.repeat(["a", "b"], 40), time=np.arange(80))
    assert all(set(survey.zone[split.train]) == {"a", "b"} for split in held_out(survey))


def test_virtual_rows_are_on_neither_side():
    survey = rows_of(6, xy=np.arange(12).reshape(6, 2), virtual=np.arange(6) >= 4)
    assert {max(*fold.train, *fold.test) for fold in held_out(survey)} == {3}


def test_one_group_cannot_be_split():
    assert held_out(rows_of(5, zone="a"), "device") == []
