"""The estimator and the tracker on real recordings, as they are and altered in one way each."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint.science import Recipe, build_map, freeloc_distances, track
from roomprint.science.tracking.learning.fitting import learn_from_use
from roomprint.science.tracking.learning.sample import around_moves
from roomprint.tables import read_survey
from tests.bench.calibration import errors_and_radii_m, standing
from tests.bench.learning import wifi_cuts
from tests.cases import placed, quarter_dead, recording, rooms
from tests.fingerprint_cases import after_a_continuous_walk, calibration, errors, pairs
from tests.measures import Trace, calibration_error, in_bursts, louder, some
from tests.reference import reference


def test_freeloc_distance_to_itself_is_as_measured_on_one_floor():
    rssi = read_survey(reference("cases/uji-one-floor/survey.csv.gz")).rssi
    assert np.diag(freeloc_distances(rssi, rssi)).mean() == pytest.approx(248, abs=0.5)


@pytest.mark.parametrize(
    "name", ["aware-home", "ble-power", "library-drift", "sod-hcxy", "a continuous walk"]
)
def test_radius_and_confidence_come_true_within_five_points(name):
    coverage, error = calibration(after_a_continuous_walk() if "walk" in name else pairs(f"cases/{name}"))
    assert coverage == pytest.approx(0.9, abs=0.05)
    assert error <= 0.05


def test_the_radius_of_still_devices_that_fit_the_map_poorly_comes_true():
    errors_m, radii_m = np.transpose(list(errors_and_radii_m(*standing(*pairs("cases/sod-hcxy")[0]))))
    assert np.mean(errors_m <= radii_m) == pytest.approx(0.9, abs=0.05)


def test_access_points_that_are_missed_at_any_level_do_not_bias_the_map():
    ((survey, queries),) = pairs("cases/sod-hcxy")
    assert errors(survey, queries, build_map(survey).locate(queries.rssi))["metres"].mean() < 2.25


def test_rooms_for_a_phone_that_did_not_survey_are_right_and_honest():
    confidence, right = placed((radio_map, queries) for _, radio_map, queries in rooms())
    assert right.mean() > 0.7
    assert calibration_error(confidence, right) <= 0.08


@pytest.mark.parametrize("db", [-10, 10])
def test_a_louder_or_weaker_device_loses_only_a_few_points(db):
    before, after = (
        placed((radio_map, replace(own, rssi=own.rssi + change)) for _, radio_map, own in rooms())[1].mean()
        for change in (0, db)
    )
    assert after >= before - 0.02
    house = recording("house-rooms")
    assert house.trace(louder(house.readings, db)).accuracy >= house.trace().accuracy - 0.02


def test_a_quarter_of_the_monitors_dead_is_close_to_a_map_built_without_them():
    dead, without = quarter_dead()
    assert placed(dead)[1].mean() >= placed(without)[1].mean() - 0.02


def test_a_burst_every_half_minute_keeps_its_zone():
    house = recording("house-rooms")
    trace = house.trace(in_bursts(house.readings, 30, heard_share=0.8))
    kept = [trace.seen[at][3] < 45 for at in trace.judged]
    assert np.mean(kept) > 0.8
    assert trace.right[kept].mean() > 0.85
    assert np.median([trace.seen[at][3] for at in trace.judged]) > 10


def test_gains_that_are_set_or_learned_bring_the_accuracy_back():
    house = recording("house-rooms")
    gains = {"gw-bedroom": 8, "gw-kitchen": -8, "gw-living": -8, "gw-stairs": 8}
    readings = house.with_gains(gains)
    learned = house.gains_from(readings, "wrist2-2")
    before = house.trace().accuracy
    assert house.trace(readings).accuracy < before - 0.05
    assert house.trace(readings, gains).accuracy >= before - 0.02
    assert house.trace(readings, learned).accuracy >= before - 0.02


def test_the_house_is_tracked_without_flapping_and_with_honest_confidence():
    trace = recording("house-rooms").trace()
    assert trace.accuracy > 0.985
    assert trace.false_changes_per_hour <= 2
    assert trace.calibration_error <= 0.08
    assert "outside" not in {trace.seen[at][2] for at in trace.judged}


def test_walks_from_one_quadrant_of_the_office_to_the_next_are_followed_within_four_seconds():
    delays = recording("office-walks").trace().delays_s
    assert len(delays) >= 4
    assert np.median(delays) <= 4


def test_a_map_of_the_wrong_rooms_tracks_badly():
    house = recording("house-rooms")
    rolled = replace(house.survey, rssi=np.roll(house.survey.rssi, 1, axis=1))
    first = some(house.readings, house.readings.device == "wrist2-2")
    assert Trace(track(build_map(rolled, Recipe(tune=False)), first), house.truth).right.mean() < 0.4


def test_an_hour_in_few_rooms_gives_no_gain_to_a_monitor_that_has_not_changed():
    survey, (use, *_), *_ = next(wifi_cuts())
    sample = around_moves(replace(use, zone=np.full(len(use), "")))
    assert learn_from_use(build_map(survey, Recipe(tune=False)), sample) is None
