from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from roomprint.science.data.layout import Layout, Zone
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation import IDW, METHODS, DensifyOptions, GaussianProcess, densify
from roomprint.science.interpolation.paper import COMPARED, SWEEPS, reproduce
from roomprint.science.simulation import Building
from roomprint_shared.errors import BadInputError
from tests.one_neighbour import one_neighbour_errors

MONITORS = np.array([[0, 0], [40, 0], [0, 40], [20, -3], [-3, 20], [12, 12]])


def corridor(step_m, seed=0, noise_db=2.0):
    """An L of two 40 m corridors, whose bounding box is mostly courtyard."""
    along = np.arange(step_m, 40.1, step_m)
    return surveyed(np.r_[[[0, 0]], np.outer(along, [1, 0]), np.outer(along, [0, 1])], seed, noise_db)


def hall(step_m, seed):
    return surveyed(np.mgrid[0:40.1:step_m, 0:40.1:step_m].reshape(2, -1).T, seed, noise_db=2.0)


def surveyed(points, seed, noise_db):
    xy = np.repeat(points, 4, axis=0)
    metres = np.linalg.norm(xy[:, None] - MONITORS, axis=2)
    rssi = -40 - 30 * np.log10(1 + metres) + np.random.default_rng(seed).normal(0, noise_db, metres.shape)
    return Survey.of(list("abcdef"), rssi, xy=xy)


def field(seed, points=12, monitors=5):
    random = np.random.default_rng(seed)
    return random.uniform(0, 20, (points, 2)), random.uniform(-90, -40, (points, monitors))


def test_idw_weighs_the_nearest_by_inverse_distance():
    xy, levels = np.array([[0.0, 0], [3, 0], [50, 0]]), np.array([[10.0], [20], [1000]])
    at = np.array([[1.0, 0]])
    assert IDW(neighbours=2).fit(xy, levels).predict(at)[0, 0] == pytest.approx((10 + 20 / 4) / (1 + 1 / 4))
    assert IDW(neighbours=2, power=1).fit(xy, levels).predict(at)[0, 0] == pytest.approx(20 / 1.5)


@given(st.integers(0, 1000), st.integers(1, 15))
def test_idw_meets_the_points_and_stays_between_them(seed, neighbours):
    xy, levels = field(seed)
    model = IDW(neighbours).fit(xy, levels)
    between = model.predict(field(seed + 1)[0])
    np.testing.assert_allclose(model.predict(xy), levels, atol=1e-3)
    assert (between >= levels.min(axis=0) - 1e-9).all()
    assert (between <= levels.max(axis=0) + 1e-9).all()


@pytest.mark.parametrize("reduction", ["pca", "tsvd"])
def test_reduction_changes_idw_only_below_the_rank(reduction):
    (xy, levels), at = field(0), field(1)[0]
    plain = IDW().fit(xy, levels).predict(at)
    np.testing.assert_allclose(IDW(reduction=reduction).fit(xy, levels).predict(at), plain)
    reduced = IDW(reduction=reduction, components=2).fit(xy, levels).predict(at)
    centre = levels.mean(axis=0) * (reduction == "pca")
    assert np.linalg.matrix_rank(reduced - centre, tol=1e-6) == 2


def test_clustered_idw_draws_on_one_cluster_only():
    xy, levels = np.array([[0.0, 0], [1, 0], [10, 0], [11, 0]]), np.array([[1.0], [1], [9], [9]])
    at = np.array([[4.0, 0]])
    assert IDW(clusters=2).fit(xy, levels).predict(at)[0, 0] == pytest.approx(1)
    assert IDW().fit(xy, levels).predict(at)[0, 0] > 2


@pytest.mark.parametrize("prior", ["mean", "zero"])
def test_gaussian_process_matches_scikit_learn(prior):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    (xy, levels), at = field(0), field(1)[0]
    # Ordinary kriging has a flat prior on the mean.
    kernel = Matern(15, nu=0.5) + ConstantKernel(1e6 if prior == "mean" else 1e-12)
    expected = GaussianProcessRegressor(kernel, alpha=0.3, optimizer=None).fit(xy, levels).predict(at)
    np.testing.assert_allclose(
        GaussianProcess(15, noise=0.3, prior=prior).fit(xy, levels).predict(at), expected, atol=1e-3
    )


def test_other_floors_have_a_say_only_where_their_coordinates_line_up():
    random, floor = np.random.default_rng(0), np.repeat(["up", "down"], 40)
    xy = random.uniform(0, 40, (80, 2))
    levels = -30 * np.log10(1 + np.linalg.norm(xy[:, None] - MONITORS, axis=2))
    mirrored = np.where(floor[:, None] == "up", 40 - xy, xy)
    assert GaussianProcess().fit(xy, levels, floor).between_floors_ > 0
    assert GaussianProcess().fit(mirrored, levels, floor).between_floors_ == 0


def test_where_most_monitors_are_silent_levels_fade_away_from_the_survey():
    xy = [(0, 0), (20, 0), (0, 20), (20, 20)]
    everywhere = Survey.of(["a"], [[-60]] * 4, xy=xy)
    patchy = Survey.of(list("abcde"), np.c_[everywhere.rssi, np.where(np.eye(4), -70, np.nan)], xy=xy)
    level, faded = (
        dense.rssi[dense.virtual, 0] for dense in (densify(s, "gp").survey for s in (everywhere, patchy))
    )
    assert (level == -60).all()
    assert -90 < faded.min() < faded.max() < -65


def test_the_default_helps_a_sparse_survey():
    survey, queries = hall(10, seed=0), hall(3.3, seed=1)
    result = densify(survey)
    assert result.method != "none"
    assert (
        one_neighbour_errors(result.survey, queries).mean()
        < 0.9 * one_neighbour_errors(survey, queries).mean()
    )


def test_the_default_declines_where_levels_say_nothing_of_position():
    survey = corridor(4)
    noise = replace(
        survey, rssi=np.random.default_rng(0).normal(-70, 5, survey.rssi.shape).astype(np.float32)
    )
    result = densify(noise)
    assert (result.method, len(result.survey)) == ("none", len(survey))
    assert "no clear gain" in result.summary.reason


@pytest.mark.parametrize("method", METHODS[2:])
def test_measured_rows_come_first_and_virtual_points_keep_out_of_the_courtyard(method):
    survey = corridor(8)
    dense = densify(survey, method).survey
    np.testing.assert_array_equal(dense.rssi[: len(survey)], survey.rssi)
    assert dense.virtual.tolist() == [False] * len(survey) + [True] * (len(dense) - len(survey))
    assert dense.virtual.sum() > 20
    assert dense.xy[dense.virtual].min(axis=1).max() <= 4


def test_virtual_points_fill_surveyed_zones_only_and_take_their_names():
    building = Building()
    survey = building.survey(visits=1)
    dense = densify(survey.take(survey.zone != "lab"), "gp", building.layout).survey
    virtual = dense.take(dense.virtual)
    assert virtual.zone.tolist() == building.layout.zones_at(virtual.floor, virtual.xy).tolist()
    assert set(virtual.zone) == set(survey.zone) - {"lab"}


def test_zones_that_follow_polygons_are_not_frozen_into_virtual_points():
    layout = Layout((Zone("hall", "", ((-2, -2), (42, -2), (42, 2), (2, 2), (2, 42), (-2, 42))),))
    dense = densify(corridor(8), "idw", layout).survey
    assert not dense.has_zone.any()
    assert layout.label(dense).has_zone.all()


def test_virtual_points_are_replaced_and_never_tested_on():
    once = densify(corridor(8), "idw")
    twice = densify(once.survey, "idw")
    assert twice.summary == once.summary
    np.testing.assert_array_equal(twice.survey.rssi, once.survey.rssi)


def test_a_monitor_that_was_not_listening_is_neither_silent_nor_invented():
    survey = corridor(4)
    survey.rssi[survey.xy[:, 0] > 20, 1] = np.nan
    dense = densify(survey, "idw").survey
    virtual = dense.take(dense.virtual)
    assert np.isnan(virtual.rssi[virtual.xy[:, 0] > 23, 1]).all()
    assert virtual.rssi[(virtual.xy[:, 0] > 17) & (virtual.xy[:, 0] < 21), 1].min() > -86


def test_spacing_is_an_option():
    dense = densify(corridor(8), "idw", options=DensifyOptions(spacing_m=1.5)).survey
    xy = dense.xy[dense.virtual]
    assert np.median(KDTree(xy).query(xy, 2)[0][:, 1]) == pytest.approx(1.5)


def test_without_positions_the_default_declines_and_a_named_method_is_refused():
    survey = Survey.of(["a"], [[-50], [-60]], zone=["x", "y"])
    assert densify(survey).method == "none"
    with pytest.raises(BadInputError, match="needs positions"):
        densify(survey, "gp")
    with pytest.raises(BadInputError, match="no interpolation method 'kriging'"):
        densify(survey, "kriging")


def test_the_papers_grid_sends_estimates_into_a_courtyard():
    result = reproduce(corridor(2, noise_db=4), corridor(3, seed=1, noise_db=4))
    assert result.errors(True, "idw").mean() > result.errors(True, "none").mean()
    assert len(list(result.table())) == 2 * 2 * len(COMPARED)
    assert all(len(errors) == len(SWEEPS[key[2]]) for key, errors in result.sweeps.items())
