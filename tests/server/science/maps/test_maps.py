import io
from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomprint.science import Layout, RadioMap, Recipe, Survey, Zone, build_map, learn_gains
from roomprint.science.estimators import ESTIMATORS, scorers
from roomprint.science.evaluation import evaluate
from roomprint.science.maps import radio_map
from roomprint.science.simulation import Building, Place
from roomprint_shared.errors import BadInputError
from tests.measures import calibration_error, louder

BUILDING = Building()
SURVEY, QUERIES = BUILDING.survey(seed=1), BUILDING.survey(seed=2, repeats=1, points=8)
ZONES_ONLY = replace(SURVEY, xy=SURVEY.xy * np.nan)
QUICK = Recipe(tune=False)
TINY = Survey.of(["a", "b", "c"], [[-45, -65, -80], [-80, -65, -45]], zone=["hall", "study"])


@cache
def tuned():
    return build_map(SURVEY, layout=BUILDING.layout)


def accuracy(radio_map, queries=QUERIES):
    return (radio_map.locate(queries.levels_at(radio_map.monitors)).zone == queries.zone).mean()


def errors_m(radio_map, queries=QUERIES):
    return np.linalg.norm(radio_map.locate(queries.rssi).xy - queries.xy, axis=1)


def assert_same(one, other):
    for field in fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name))


def test_the_default_beats_both_baselines_and_learns_nothing_from_shuffled_labels():
    for baseline in (build_map(SURVEY, Recipe(estimator=name)) for name in ("knn", "freeloc")):
        assert accuracy(tuned()) > accuracy(baseline) > 0.7
        assert errors_m(tuned()).mean() < 0.95 * errors_m(baseline).mean()
    shuffled = replace(SURVEY, rssi=np.random.default_rng(0).permutation(SURVEY.rssi))
    assert accuracy(build_map(shuffled, QUICK)) < 0.25


def test_confidence_radius_and_held_out_figures_come_true():
    found = tuned().locate(QUERIES.rssi)
    assert calibration_error(found.confidence, found.zone == QUERIES.zone) < 0.08
    assert 0.82 < (errors_m(tuned()) <= found.radius_m).mean() < 0.98
    assert tuned().summary["held_out"]["mean_error_m"] == pytest.approx(errors_m(tuned()).mean(), rel=0.3)
    row = found.confidence.argmin()
    zones, chances = zip(*found.runners_up(row), strict=True)
    assert found.zone[row] not in zones
    assert found.confidence[row] >= chances[0] > 0.1


@cache
def continuous_walk(seed):
    """A row a second from a surveyor who never stands still."""
    truth = BUILDING.walk(1, 900, seed, mean_stay_s=1)[1]
    floor, xy = truth.floor[:, 0], truth.xy[:, 0]
    places = [Place(name, *at) for name, at in zip(floor, xy, strict=True)]
    rssi = BUILDING.fingerprints(places, np.random.default_rng(seed))
    return Survey.of(BUILDING.monitors, rssi, floor=floor, xy=xy, time=truth.time)


@pytest.mark.parametrize("survey", ["stops", "zones", "walk"])
def test_the_summary_has_the_held_out_figures_of_evaluate(survey):
    survey = {"stops": SURVEY, "zones": ZONES_ONLY}.get(survey) or continuous_walk(1).take(slice(400))
    held_out, evaluated = build_map(survey).summary["held_out"], evaluate(survey)
    assert held_out["by"] == [evaluated.split]
    assert held_out["mean_error_m"] == pytest.approx(evaluated.error and evaluated.error.mean_m, abs=0.01)
    assert held_out["zone_accuracy"] == pytest.approx(evaluated.accuracy, abs=0.001)


def test_the_radius_holds_on_another_walk_after_a_continuous_one():
    radio_map, later = build_map(continuous_walk(1)), continuous_walk(2)
    assert (errors_m(radio_map, later) <= radio_map.locate(later.rssi).radius_m).mean() == pytest.approx(
        0.9, abs=0.05
    )


def test_a_continuous_walk_is_pooled_into_cells_of_several_rows():
    walk = continuous_walk(1)
    assert (~build_map(walk, QUICK).model.cells.virtual).sum() < len(walk) / 3


def test_a_loud_monitor_that_misses_most_frames_keeps_its_level():
    rssi = np.tile([[-50.0, -80]], (20, 1))
    rssi[5:, 0] = -np.inf
    field = build_map(Survey.of(["a", "b"], rssi, xy=[0, 0]), QUICK).model.field
    assert field.level[0, 0] + field.sensitivity_dbm == pytest.approx(-50, abs=4)


@pytest.mark.parametrize("db", [-10, 10])
def test_a_louder_or_weaker_device_is_placed_nearly_as_well(db):
    knn = build_map(SURVEY, Recipe(estimator="knn"))
    assert accuracy(tuned(), louder(QUERIES, db)) > 0.92
    assert accuracy(knn, louder(QUERIES, db)) < 0.88


def test_dead_monitors_are_as_good_as_never_installed_and_better_than_silent():
    alive = [name for index, name in enumerate(SURVEY.monitors) if index % 4]
    whole, queries = build_map(SURVEY, QUICK), QUERIES.with_monitors(alive)
    silent = replace(
        QUERIES, rssi=np.nan_to_num(queries.levels_at(SURVEY.monitors), nan=-np.inf, neginf=-np.inf)
    )
    assert accuracy(whole, queries) >= accuracy(build_map(SURVEY.with_monitors(alive), QUICK), queries) - 0.02
    assert (
        errors_m(whole, queries.with_monitors(SURVEY.monitors)).mean() < 0.9 * errors_m(whole, silent).mean()
    )


@pytest.mark.parametrize("survey", [SURVEY, ZONES_ONLY], ids=["positions", "zones"])
def test_a_monitor_surveyed_in_some_zones_neither_attracts_nor_repels(survey):
    rssi = survey.rssi.copy()
    walked_again = np.isin(survey.zone, np.unique(survey.zone)[::2])
    rssi[~walked_again, :3] = np.nan
    patchy = build_map(replace(survey, rssi=rssi), QUICK)
    without = build_map(survey.with_monitors(survey.monitors[3:]), QUICK)
    for half in (True, False):
        queries = QUERIES.take(np.isin(QUERIES.zone, survey.zone[walked_again]) == half)
        assert accuracy(patchy, queries) >= accuracy(without, queries) - 0.03


@pytest.mark.parametrize("by", ["zones", "points"])
def test_gains_learned_on_a_walk_bring_the_accuracy_back(by):
    gains = np.resize([8, -8, 4, -6, -8, 7, 0], len(SURVEY.monitors))
    walk = louder(BUILDING.survey(seed=3, visits=1), gains)
    walk = replace(walk, xy=walk.xy * np.nan) if by == "zones" else replace(walk, zone=np.full(len(walk), ""))
    learned = np.array([learn_gains(tuned(), walk)[name] for name in SURVEY.monitors])
    assert np.abs(learned - (gains - gains.mean())).mean() < 1.5
    assert accuracy(tuned(), louder(QUERIES, gains)) < accuracy(tuned()) - 0.05
    assert accuracy(tuned(), louder(louder(QUERIES, gains), -learned)) >= accuracy(tuned()) - 0.025


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_gains_need_a_walk_through_known_places(estimator):
    radio_map, walk = build_map(TINY, Recipe(estimator=estimator)), Survey.joined([TINY] * 5)
    gains = learn_gains(radio_map, louder(walk, np.array([0, 6, 0])))
    assert gains["b"] - gains["a"] == pytest.approx(6, abs=2.5)
    with pytest.raises(BadInputError, match="that the map knows"):
        learn_gains(radio_map, replace(walk, zone=np.full(10, "attic")))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_two_rows_make_a_map(estimator):
    found = build_map(TINY, Recipe(estimator=estimator)).locate(
        [[-50, -72, -83], [-70, -52, -36], [-np.inf] * 3, [np.nan] * 3]
    )
    assert found.zone.tolist() == ["hall", "study", "", ""]
    assert (found.confidence > 0.9).tolist() == [True, True, False, False]
    assert np.isnan(found.xy).all()
    assert not found.outside.any()


def test_one_monitor_tells_near_from_far():
    radio_map = build_map(Survey.of(["a"], [-45, -75], zone=["near", "far"]))
    assert radio_map.locate([[-48], [-72]]).zone.tolist() == ["near", "far"]


def test_positions_alone_give_no_zone_until_zones_are_drawn():
    bare = replace(SURVEY, zone=np.full(len(SURVEY), ""))
    found = build_map(bare, QUICK).locate(QUERIES.rssi)
    assert set(found.zone) == {""}
    assert (found.floor == QUERIES.floor).mean() > 0.95
    assert accuracy(build_map(bare, QUICK, BUILDING.layout)) > 0.9


def test_rows_with_only_a_zone_mix_with_rows_with_only_a_position():
    first = SURVEY.device == SURVEY.device[0]
    mixed = replace(
        SURVEY, zone=np.where(first, "", SURVEY.zone), xy=np.where(first[:, None], SURVEY.xy, np.nan)
    )
    assert accuracy(build_map(mixed)) > 0.88


def test_a_surveyed_spot_outside_every_drawn_zone_is_in_none():
    survey = Survey.of(TINY.monitors, TINY.rssi, xy=[[1, 1], [9, 1]])
    layout = Layout((Zone("hall", "", ((0, 0), (3, 0), (3, 3), (0, 3))),))
    assert build_map(survey, layout=layout).locate(TINY.rssi).zone.tolist() == ["hall", ""]


def test_national_grid_coordinates_lose_no_precision():
    far = [654_321.0, 4_864_700.0]
    near, moved = (
        build_map(replace(SURVEY, xy=SURVEY.xy + by), QUICK).locate(QUERIES.rssi) for by in (0, far)
    )
    assert np.median(np.abs(moved.xy - far - near.xy)) < 0.02


def test_virtual_cells_help_a_sparse_survey():
    sparse = BUILDING.survey(seed=4, visits=1, points=2)
    auto, none = (build_map(sparse, Recipe(interpolation=name)) for name in ("auto", "none"))
    assert (auto.summary["virtual_cells"] > 0, none.summary["virtual_cells"]) == (True, 0)
    assert errors_m(auto).mean() < errors_m(none).mean()


def test_a_named_interpolation_adds_virtual_rows_that_do_no_great_harm():
    radio_map = build_map(SURVEY, Recipe(interpolation="idw", tune=False), BUILDING.layout)
    assert radio_map.summary["fingerprints"] > len(SURVEY)
    assert accuracy(radio_map) > accuracy(tuned()) - 0.05


def test_a_tables_virtual_rows_count_only_for_zones_that_were_not_walked():
    levels = [[-65, -45, -65], TINY.rssi[0]]
    virtual = Survey.of(TINY.monitors, levels, zone=["attic", "study"], virtual=True)
    radio_map = build_map(Survey.joined([TINY] * 10 + [virtual]))
    assert radio_map.summary["fingerprints"] == 21
    assert radio_map.locate(levels).zone.tolist() == ["attic", "hall"]


def test_a_survey_on_another_band_is_corrected():
    on_five = replace(louder(TINY, -6.55), channel=np.full(2, 36))
    np.testing.assert_allclose(build_map(on_five).model.field.sensitivity_dbm, -80, atol=0.1)


def test_a_device_far_from_every_monitor_is_outside_and_one_inside_is_not():
    assert tuned().locate(QUERIES.rssi).outside.mean() < 0.01
    assert tuned().locate(louder(QUERIES, -10).rssi).outside.mean() < 0.01
    street = [Place("ground", 65, y) for y in np.linspace(0, 12, 100)]
    found = tuned().locate(BUILDING.fingerprints(street, np.random.default_rng(0)))
    assert found.outside.mean() > 0.75
    assert found.confidence[found.outside].max() <= 0.25


@pytest.mark.parametrize("survey", [SURVEY, ZONES_ONLY], ids=["positions", "zones"])
def test_scoring_the_likeliest_tiles_gives_the_answers_of_scoring_all(survey, monkeypatch):
    monkeypatch.setattr(scorers, "TILES_SCORED", 1000)
    everywhere = build_map(survey, QUICK).locate(QUERIES.rssi)
    monkeypatch.setattr(scorers, "TILE_CELLS", 8)
    monkeypatch.setattr(scorers, "TILES_SCORED", 16 if survey is SURVEY else 3)
    assert (build_map(survey, QUICK).locate(QUERIES.rssi).zone == everywhere.zone).mean() > 0.97


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_stored_map_has_no_pickles_and_gives_the_same_answers(estimator):
    built = tuned() if estimator == "default" else build_map(SURVEY, Recipe(estimator=estimator))
    data = built.to_bytes()
    assert all(array.dtype != object for array in np.load(io.BytesIO(data), allow_pickle=False).values())
    opened = RadioMap.from_bytes(data)
    assert (opened.summary, opened.layout, opened.recipe) == (built.summary, built.layout, built.recipe)
    assert_same(opened.locate(QUERIES.rssi), built.locate(QUERIES.rssi))


def test_a_damaged_or_outdated_map_asks_to_be_built_again(monkeypatch):
    data = build_map(TINY).to_bytes()
    for at in range(0, len(data), 37):
        with pytest.raises(radio_map.StaleMapError):
            RadioMap.from_bytes(data[:at])
    monkeypatch.setattr(radio_map, "FORMAT", radio_map.FORMAT + 1)
    with pytest.raises(radio_map.StaleMapError):
        RadioMap.from_bytes(data)


def test_the_same_survey_gives_the_same_map():
    survey = BUILDING.survey(visits=2, points=1)
    assert_same(build_map(survey).locate(QUERIES.rssi), build_map(survey).locate(QUERIES.rssi))


@pytest.mark.parametrize(
    ("survey", "message"),
    [
        (replace(TINY, zone=np.full(2, "")), "no fingerprint with a zone or a position"),
        (louder(TINY, -90), "that a monitor heard"),
        (replace(TINY, virtual=np.ones(2, bool)), "no measured fingerprint"),
    ],
)
def test_an_unusable_survey_says_why(survey, message):
    with pytest.raises(BadInputError, match=message):
        build_map(survey)


@pytest.mark.filterwarnings("error")
@settings(max_examples=40)
@given(
    st.integers(0, 10**6), st.sampled_from([1, 2, 5, 24, 45]), st.integers(1, 4), st.sampled_from(ESTIMATORS)
)
def test_any_jumble_of_labels_and_gaps_gives_sound_estimates(seed, rows, monitors, estimator):
    random = np.random.default_rng(seed)

    def sometimes(values, otherwise, shape=rows):
        return np.where(random.random(shape) < random.choice([0, 0.5, 0.9, 1]), values, otherwise)

    rssi = sometimes(
        random.choice([np.nan, -np.inf], (rows, monitors)),
        random.integers(-110, -1, (rows, monitors)),
        (rows, monitors),
    )
    zone, xy = (
        sometimes(random.choice(list("abc"), rows), ""),
        sometimes(random.integers(0, 6, (rows, 2)), np.nan, (rows, 1)),
    )
    rssi[0, 0], zone[0] = -60, "a"
    survey = Survey.from_levels(
        list("mnop")[:monitors],
        rssi,
        zone=zone,
        xy=xy,
        floor=sometimes(random.choice(list("012"), rows), ""),
        device=sometimes(random.choice(list("pq"), rows), ""),
        virtual=sometimes(random.random(rows) < 0.5, False) & (np.arange(rows) > 0),
    )
    found = build_map(survey, Recipe(estimator=estimator)).locate(survey.rssi)
    assert ((found.confidence >= 0) & (found.confidence + found.other_chances.sum(axis=1) < 1.001)).all()
    assert not ((found.xy < -0.01) | (found.xy > 5.01)).any()
    assert found.zone[0] or np.isfinite(found.xy[0]).all()
