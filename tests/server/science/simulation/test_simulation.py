from itertools import pairwise

import numpy as np
import pytest
import shapely
from sklearn.neighbors import KNeighborsClassifier

from roomprint.science.data.fingerprints import heard
from roomprint.science.simulation import FLOORS, Building, Place, radio
from tests.measures import level_between

BUILDING = Building()


@pytest.fixture(scope="module")
def walk():
    return BUILDING.walk(devices=6, seconds=400, seed=1, mean_stay_s=15)


def test_a_seed_repeats_exactly_and_another_differs():
    assert np.array_equal(BUILDING.survey(1).rssi, Building().survey(1).rssi)
    assert not np.array_equal(BUILDING.survey(1).rssi, BUILDING.survey(2).rssi)
    assert not np.array_equal(BUILDING.survey(1).rssi, Building(seed=1).survey(1).rssi)
    assert np.array_equal(BUILDING.walk(2, 20, 1)[0].rssi, BUILDING.walk(2, 20, 1)[0].rssi)


def test_the_survey_visits_every_zone_on_separate_occasions():
    survey = BUILDING.survey(visits=2)
    assert np.array_equal(BUILDING.layout.zones_at(survey.floor, survey.xy), survey.zone)
    assert survey.row.tolist() == list(range(1, len(survey) + 1))
    for zone in BUILDING.layout.zones:
        assert (np.diff(survey.time[survey.zone == zone.name]) > 1_800).sum() == 1


def test_zones_can_be_told_apart_but_not_trivially():
    train, test = BUILDING.survey(1), BUILDING.survey(2)

    def accuracy(zones):
        model = KNeighborsClassifier().fit(np.maximum(train.rssi, -100), zones)
        return model.score(np.maximum(test.rssi, -100), test.zone)

    assert 0.8 < accuracy(train.zone) < 0.99
    assert accuracy(np.random.default_rng(0).permutation(train.zone)) < 0.2
    assert 0.02 < 1 - heard(train.rssi).mean() < 0.5


def test_a_path_is_the_same_both_ways():
    a, b = BUILDING.monitor_places[1], BUILDING.monitor_places[9]
    assert level_between(BUILDING, a, b) == pytest.approx(level_between(BUILDING, b, a))


def test_walls_and_floors_weaken_and_doors_do_not(monkeypatch):
    monkeypatch.setattr(radio, "SHADOWING_DB", 0)
    start = Place("ground", 2, 4)
    in_room, through_door, through_wall = (
        level_between(BUILDING, a, b)
        for a, b in [
            (start, Place("ground", 5, 4)),
            (start, Place("ground", 2, 7)),
            (Place("ground", 5, 4), Place("ground", 5, 7)),
        ]
    )
    assert through_door == pytest.approx(in_room)
    assert through_wall == pytest.approx(in_room - radio.WALL_LOSS_DB)
    assert level_between(BUILDING, start, Place("first", 2, 4)) < in_room - radio.FLOOR_LOSS_DB


def test_shadows_are_alike_nearby_and_unrelated_far_away():
    def shadows(x):
        places = [Place("ground", x, y) for y in np.linspace(0.5, 13.5, 40)]
        return (Building(1).mean_levels(places) - Building(2).mean_levels(places)).ravel()

    assert np.corrcoef(shadows(3), shadows(3.3))[0, 1] > 0.9
    assert abs(np.corrcoef(shadows(3), shadows(18))[0, 1]) < 0.5


def test_devices_walk_through_doors_and_use_the_stairs(walk):
    _, truth = walk
    doorways = set(map(frozenset, BUILDING.layout.doorways))
    moves = {frozenset(pair) for zones in truth.zone.T for pair in pairwise(zones) if pair[0] != pair[1]}
    assert moves <= doorways
    assert {"ground stairs", "first stairs"} in moves
    assert np.linalg.norm(np.diff(truth.xy, axis=0), axis=-1).max() < 1.21
    for floor in FLOORS:
        on_floor = shapely.points(truth.xy[truth.floor == floor])
        assert shapely.distance(on_floor, shapely.MultiLineString(BUILDING.walls(floor))).min() > 0.1


def test_traffic_is_ordered_bursty_and_of_unequal_power(walk):
    readings, truth = walk
    assert (np.diff(readings.time) >= 0).all()
    assert truth.time[0] - 1 < readings.time[0] < readings.time[-1] <= truth.time[-1]
    gaps = np.diff(np.unique(readings.time[readings.device == "tag-1"]))
    assert gaps.std() > 1.3 * gaps.mean()  # steady random traffic would have them equal
    assert np.ptp([carrier.power_db for carrier in BUILDING.crowd(10).carriers.values()]) > 6


def test_a_held_device_stays_and_is_loudest_at_the_nearest_monitor():
    crowd = BUILDING.crowd(["tag"], mean_stay_s=1)
    crowd.hold("tag", BUILDING.monitor_places[2])
    steps = [crowd.step() for _ in range(30)]
    loudest = [step.monitor[step.rssi.argmax()] for step in steps if len(step)]
    assert crowd.carriers["tag"].zone == "kitchen"
    assert loudest.count("pi-kitchen") > 0.8 * len(loudest) > 15
