import numpy as np
import pytest

from roomprint.science import Survey
from roomprint.science.data.bands import on_reference_band, to_reference
from roomprint.science.model_selection import splits
from roomprint.science.simulation import Building

SURVEY = Building().survey(visits=3, points=2, repeats=3)


def rows_of(count, **labels):
    return Survey.of(["a"], np.full(count, -60), **labels)


@pytest.mark.parametrize("by", ["device", "visit", "point", "stretch"])
def test_each_row_is_tested_once_and_no_group_is_on_both_sides(by):
    group, folds = splits.groups(SURVEY, by), splits.held_out(SURVEY, by)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(SURVEY)))
    assert all(set(group[fold.train]).isdisjoint(group[fold.test]) for fold in folds)


def test_a_visit_ends_with_a_pause_a_move_or_another_device():
    survey = rows_of(6, zone=list("aaabaa"), time=[0, 1, 900, 901, 902, 902], device=list("pppppq"))
    assert splits.visits(survey).tolist() == [0, 0, 1, 2, 3, 4]


def test_the_grouping_is_the_strictest_that_leaves_the_zones_known():
    zone = np.repeat(list("abab"), 4)
    assert splits.best_grouping(rows_of(16, zone=zone, device=np.repeat(["p", "q"], 8))) == "device"
    assert splits.best_grouping(rows_of(16, zone=zone)) == "visit"
    assert splits.best_grouping(rows_of(16, zone=np.sort(zone))) == "stretch"


def test_virtual_rows_are_on_neither_side():
    survey = rows_of(6, xy=np.arange(12).reshape(6, 2), virtual=np.arange(6) >= 4)
    assert {max(*fold.train, *fold.test) for fold in splits.held_out(survey)} == {3}


def test_one_group_cannot_be_split():
    assert splits.held_out(rows_of(5, zone="a"), "device") == []


def test_higher_bands_are_brought_up_to_the_lowest_once():
    assert to_reference([-70] * 4, [0, 11, 36, 637]).tolist() == pytest.approx(
        [-70, -70, -63.5, -62], abs=0.1
    )
    survey = Survey.of(["a", "b"], [[-70, -np.inf], [-70, np.nan]], channel=[36, 6])
    twice = on_reference_band(on_reference_band(survey))
    np.testing.assert_allclose(twice.rssi, [[-63.45, -np.inf], [-70, np.nan]], atol=0.01)
