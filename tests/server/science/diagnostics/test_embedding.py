from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from roomprint.science.data.survey import Survey
from roomprint.science.data.ternary import freeloc_distances, raw_vectors, ternary_vectors
from roomprint.science.diagnostics import DiagnoseOptions, View, embed
from roomprint.science.diagnostics.embedding import exact_gradient, purity, squared_distances
from roomprint.science.diagnostics.views import Viewer, every_row, zone_styles
from roomprint.science.progress import silent
from roomprint.science.simulation import Building
from roomprint_shared.errors import BadInputError

FULL = Building().survey(visits=2, points=3, repeats=2)
SURVEY = FULL.take(FULL.floor == "ground")


@pytest.mark.parametrize("view", View.every(), ids=lambda view: view.name)
def test_every_view_keeps_zones_together(view):
    coordinates = embed(SURVEY, view).coordinates
    assert coordinates.shape == (len(SURVEY), view.dimensions)
    assert purity(coordinates, SURVEY.zone) > 0.4
    assert purity(coordinates, np.random.default_rng(0).permutation(SURVEY.zone)) < 0.25


@pytest.mark.parametrize(("vectors", "written_out"), [("raw", raw_vectors), ("ternary", ternary_vectors)])
def test_pca_matches_scikit_learn_on_the_vectors_written_out(vectors, written_out):
    expected = PCA(2, svd_solver="full")
    scores = expected.fit_transform(written_out(SURVEY.rssi).astype(float))
    found = embed(SURVEY, View(method="pca", vectors=vectors))
    assert found.explained_variance == pytest.approx(expected.explained_variance_ratio_.sum())
    np.testing.assert_allclose(np.abs(found.coordinates), np.abs(scores), atol=1e-4)


def test_a_seed_repeats_the_picture_and_options_change_it():
    few = SURVEY.take(slice(0, None, 2))
    first = embed(few).coordinates
    np.testing.assert_array_equal(embed(few).coordinates, first)
    for change in ({"seed": 1}, {"delta": 0}, {"perplexity": 5}, {"distance": "freeloc-plain"}):
        assert not np.allclose(embed(few, options=DiagnoseOptions(**change)).coordinates, first)


def test_ternary_views_ignore_a_transmitters_power():
    power = np.random.default_rng(0).integers(-8, 8, (len(SURVEY), 1)).astype(np.float32)
    louder = replace(SURVEY, rssi=SURVEY.rssi + power)
    for vectors, same in (("ternary", True), ("raw", False)):
        both = [
            squared_distances(each.rssi, View(vectors=vectors), DiagnoseOptions())
            for each in (SURVEY, louder)
        ]
        assert np.allclose(*both) == same


def test_plain_freeloc_is_the_papers_with_a_zero_diagonal():
    found = np.sqrt(squared_distances(SURVEY.rssi, View(), DiagnoseOptions(distance="freeloc-plain")))
    np.testing.assert_allclose(found, freeloc_distances(SURVEY.rssi, SURVEY.rssi) * (1 - np.eye(len(SURVEY))))


def test_purity_leaves_out_the_row_itself_even_among_copies():
    assert purity(np.zeros((6, 2)), np.array(list("abcdef"))) == 0


def test_the_exact_gradient_is_that_of_opentsne_without_approximation():
    from openTSNE.affinity import PerplexityBasedNN
    from openTSNE.tsne import kl_divergence_bh

    random = np.random.default_rng(0)
    points, affinities = random.normal(size=(40, 3)), PerplexityBasedNN(random.normal(size=(40, 5)), 5).P
    expected = kl_divergence_bh(points, affinities, dof=1, bh_params={"theta": 0})[1]
    np.testing.assert_allclose(
        exact_gradient(np.ones((2, 40, 40)), points, affinities)[1], expected, atol=1e-9
    )


def test_views_have_names():
    assert View.model_validate("kernel-pca-raw-3d") == View(method="kernel-pca", vectors="raw", dimensions=3)
    assert all(View.model_validate(view.name) == view for view in View.every())
    with pytest.raises(ValidationError, match="'umap' is no view"):
        View.model_validate("umap")


def test_lda_needs_zones():
    bare = replace(SURVEY, zone=np.full(len(SURVEY), ""))
    with pytest.raises(BadInputError, match="LDA needs"):
        Viewer(bare, DiagnoseOptions(views=["lda"]))
    assert "LDA is left out" in Viewer(bare, DiagnoseOptions(views=["pca", "lda"])).notes[0]


def test_nearby_zones_get_similar_colours_and_different_markers():
    styles = zone_styles(FULL)
    floors = [FULL.floor[FULL.zone == style.zone][0] for style in styles]
    rgb = np.array([list(bytes.fromhex(style.colour[1:])) for style in styles], float)
    assert floors in (sorted(floors), sorted(floors, reverse=True))
    assert (
        np.linalg.norm(rgb[1:] - rgb[:-1], axis=1).mean()
        < 0.7 * np.linalg.norm(rgb[7:] - rgb[:-7], axis=1).mean()
    )
    assert len({style.marker for style in styles[:11]}) == 11


def test_zoom_projects_the_chosen_zones_anew():
    views = Viewer(SURVEY, DiagnoseOptions(views=["pca"], zoom=["kitchen", "storeroom"])).views(silent)
    for whole, zoomed in (views.projections, views.plan_maps):
        assert (len(whole.index), whole.zoom, zoomed.zoom) == (len(SURVEY), False, True)
        assert set(SURVEY.zone[zoomed.index]) == {"kitchen", "storeroom"}
    with pytest.raises(BadInputError, match="cannot zoom to 'attic'"):
        Viewer(SURVEY, DiagnoseOptions(zoom=["attic"]))


def test_thinning_is_announced_keeps_every_zone_and_still_places_every_row():
    survey = replace(SURVEY, xy=SURVEY.xy * np.nan)
    viewer = Viewer(survey, DiagnoseOptions(max_rows=50))
    projection = viewer.views(silent).projections[0]
    assert "thinned to 50 of 84 rows" in viewer.notes[0]
    assert set(survey.zone[projection.index]) == set(survey.zone)
    assert purity(every_row(survey, projection), survey.zone) > 0.6


def test_a_zone_of_many_rare_vectors_is_one_island():
    rooms = np.repeat([[-50, -70, -78, -86], [-86, -78, -70, -50]], 200, 0)
    hall = np.random.default_rng(0).normal(-70, 3, (100, 4))
    zone = np.repeat(["a", "b", "hall"], [200, 200, 100])
    points = embed(Survey.of(list("wxyz"), np.r_[rooms, hall], zone=zone)).coordinates
    step = np.median(np.sort(cdist(points[:200], points[:200]))[:, 1])
    island = connected_components(cdist(points[400:], points[400:]) < 3 * step)[1]
    assert np.bincount(island).max() >= 90
    assert purity(points, zone) > 0.9


def test_few_monitors_do_not_break_rooms_into_islands():
    zone = np.repeat(["a", "b", "c", "d"], 150)
    means = np.repeat(
        [[-50, -70, -72, -85], [-72, -50, -85, -70], [-70, -85, -50, -72], [-85, -72, -70, -50]], 150, 0
    )
    survey = Survey.of(list("wxyz"), np.random.default_rng(0).normal(means, 4), zone=zone)
    (view,) = Viewer(survey, DiagnoseOptions()).views(silent).projections
    points = np.array(view.coordinates)
    island = connected_components(cdist(points, points) < 0.06 * np.ptp(points))[1]
    assert (np.bincount(island) >= 5).sum() == 4
    assert len(np.unique(points, axis=0)) == len(survey)
    assert view.purity > 0.95
    assert view.perplexity < 20
    assert "equal ones are drawn as a disc" in view.how_to_read
