"""Learning from use, on made-up rooms."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint.science import Readings, Survey, build_map, track
from roomprint.science.maps.radio_map import Recipe
from roomprint.science.tracking import Tracker
from roomprint.science.tracking.learning.fitting import learn_from_use
from roomprint.science.tracking.learning.learned import Learned
from roomprint.science.tracking.learning.sample import around_moves, most_rows, newest, rows_of
from roomprint.science.tracking.recorded import Listening
from roomprint.science.tracking.spots import Signature, Spot
from tests.measures import some

MONITORS = ("a", "b", "c", "d")
ROOMS = {
    "kitchen": (-45, -70, -80, -75),
    "hall": (-70, -48, -72, -80),
    "study": (-80, -70, -50, -45),
    "porch": (-82, -82, -60, -85),
}
# Without monitor d, this corner of the study sounds more like the porch.
CORNER = (-81, -78, -57, -48)
TOUR = [*ROOMS.values()] * 2


def rows(places, stay_s=60, device="tag", start=0, seed=0):
    levels = np.repeat(places, stay_s, axis=0)
    levels = levels + np.random.default_rng(seed).normal(0, 2.5, levels.shape)
    return Survey.of(MONITORS, levels, device=device, time=start + 1 + np.arange(len(levels)))


def map_of(monitors=MONITORS):
    survey = replace(rows(list(ROOMS.values()), 30, seed=1), zone=np.repeat(list(ROOMS), 30))
    survey = replace(survey, time=survey.time + np.repeat(np.arange(4) * 600, 30))
    return build_map(survey.with_monitors(monitors), Recipe(tune=False))


@pytest.fixture(scope="module")
def radio_map():
    return map_of()


def estimates_at(radio_map, learned, levels):
    tracker = Tracker(radio_map)
    tracker.use_learned(learned)
    for now in range(1, 16):
        for monitor, level in zip(MONITORS, levels, strict=True):
            tracker.monitor_reported(monitor, now)
            tracker.observe(monitor, ["tag"], [level], [now], now)  # minus infinity is no reading
        tick = tracker.tick(now)
    return tick.estimates


def zone_at(radio_map, learned, levels):
    return estimates_at(radio_map, learned, levels).zone[0]


def test_a_new_monitor_tells_apart_what_the_others_cannot():
    radio_map = map_of(MONITORS[:3])
    fit = learn_from_use(radio_map, rows(TOUR))
    assert fit.zones["d"] == sorted(ROOMS)
    assert zone_at(radio_map, None, CORNER) == "porch"
    assert zone_at(radio_map, Learned.from_bytes(fit.learned.to_bytes()), CORNER) == "study"


def test_a_new_monitors_level_in_an_unvisited_zone_leans_on_zones_that_sound_alike():
    def porch(at_d):
        places = [(*ROOMS[room][:3], level) for room, level in zip(ROOMS, at_d, strict=False)]
        model = learn_from_use(map_of(MONITORS[:3]), rows(places * 2)).learned.zone_model
        return [each[model.zone == "porch", -1].mean() for each in (model.level, model.spread, model.known)]

    (loud, spread, known), (faint, *_) = porch((-80, -65, -50)), porch((-50, -65, -80))
    assert loud > faint + 2  # the study is next to it
    assert (spread > 10, known) == (True, 0)


def test_a_device_that_only_a_new_monitor_hears_is_placed_if_it_is_near_that():
    radio_map, near, far = map_of(MONITORS[:3]), (*[-np.inf] * 3, -45), (*[-np.inf] * 3, -90)
    learned = learn_from_use(radio_map, rows([*TOUR, ROOMS["study"], near, ROOMS["study"]])).learned
    assert zone_at(radio_map, None, near) == ""
    assert (zone_at(radio_map, learned, near), zone_at(radio_map, learned, far)) == ("study", "")


@pytest.mark.parametrize("gain_db", [-6, 0, 6])
def test_a_monitors_gain_is_told_from_the_devices_own(radio_map, gain_db):
    before = rows(TOUR * 4)
    after = rows(np.add(TOUR * 4, [0, gain_db, 0, 0]) - 5, device="watch", start=5000)
    gains_db = learn_from_use(radio_map, newest([before, after])).learned.gains_db
    assert gains_db == ({"b": pytest.approx(gain_db, abs=1.5)} if gain_db else {})


def test_one_odd_spot_is_no_gain(radio_map):
    sample = rows([ROOMS["hall"], *[np.add(ROOMS["kitchen"], [0, 8, 0, 0])] * 10])
    assert learn_from_use(radio_map, sample).learned.gains_db == {}


def test_coming_back_to_one_odd_spot_is_no_gain(radio_map):
    sample = rows([ROOMS["hall"], np.add(ROOMS["kitchen"], [0, 8, 0, 0])] * 12)
    assert learn_from_use(radio_map, sample).learned.gains_db == {}


GRID = [(x, y) for x in range(1, 12, 2) for y in range(1, 12, 2)]
# In a square of 12 m: a to d in the corners, and e to h in the middles of the walls.
PLACES = dict(
    zip("abcdefgh", [(0, 0), (12, 12), (0, 12), (12, 0), (6, 0), (0, 6), (6, 12), (12, 6)], strict=True)
)


def on_the_floor(places, seed, monitors=MONITORS, **labels):
    metres = np.linalg.norm(np.array(places)[:, None] - [PLACES[name] for name in monitors], axis=2)
    levels = -45 - 25 * np.log10(1 + metres) + np.random.default_rng(seed).normal(0, 1.5, metres.shape)
    return Survey.of(monitors, levels, device="tag", time=1.0 + np.arange(len(levels)), **labels)


def map_without_zones(monitors, step=1):
    xy = np.repeat(GRID[::step], 4, axis=0)
    return build_map(on_the_floor(xy, 1, monitors, xy=xy), Recipe(tune=False))


def error_m(radio_map, learned, xy):
    return np.hypot(*(estimates_at(radio_map, learned, on_the_floor([xy], 3).rssi[0]).xy[0] - xy))


def test_a_new_monitor_sharpens_positions_on_the_map_that_it_was_fitted_to():
    radio_map, other = map_without_zones(MONITORS[:3]), map_without_zones(MONITORS[:3], step=2)
    fit = learn_from_use(radio_map, on_the_floor(np.repeat(GRID, 12, axis=0), 2))
    learned = Learned.from_bytes(fit.learned.to_bytes())
    assert error_m(radio_map, learned, (11, 1)) < 0.8 * error_m(radio_map, None, (11, 1))
    assert error_m(other, learned, (11, 1)) == error_m(other, None, (11, 1))


@pytest.mark.parametrize("gain_db", [-6, 0, 6])
def test_a_monitors_gain_is_learned_on_a_map_without_zones(gain_db):
    sample = on_the_floor(np.repeat(GRID, 12, axis=0), 2, tuple(PLACES))
    sample.rssi[:, 1] += gain_db
    fit = learn_from_use(map_without_zones(tuple(PLACES)), sample)
    assert (fit and fit.learned.gains_db) == ({"b": pytest.approx(gain_db, abs=2)} if gain_db else None)


def test_a_still_tag_leaves_only_the_minutes_after_it_was_put_down():
    assert len(around_moves(rows([CORNER], 50_000))) == 0
    assert 900 < len(around_moves(rows([ROOMS["hall"], CORNER], 25_000))) < 1200


def test_a_long_stay_next_to_a_surveyed_spot_does_not_take_it_over(radio_map):
    between = 0.45 * np.array(ROOMS["study"]) + 0.55 * np.array(ROOMS["porch"])
    learned = learn_from_use(radio_map, rows([ROOMS["hall"], *[between] * 100])).learned
    assert [zone_at(radio_map, learned, levels) for levels in ROOMS.values()] == list(ROOMS)


def test_nothing_is_learned_against_a_correction(radio_map):
    spot = Spot((1, 0), "tag", "pantry", Signature(dict(zip(MONITORS, ROOMS["kitchen"], strict=True)), 2))
    assert learn_from_use(radio_map, rows(TOUR), spots=[spot]).zones["a"] == ["hall", "porch", "study"]


def test_a_busy_device_does_not_crowd_another_out():
    sample = newest([rows(TOUR * 40), rows(TOUR, device="watch")])
    assert (len(sample), (sample.device == "watch").sum()) == (most_rows(len(MONITORS)), 480)
    assert sample.time.max() == 480 * 40


def test_silence_counts_only_while_a_monitor_listens_and_a_slow_ones_level_stands():
    monitors, times = ["slow", *["fast"] * 8], np.array([1.0, *range(1, 9)])
    readings = Readings(times, np.array(monitors), np.full(9, "tag"), np.full(9, -60.0), np.zeros(9, int))
    found = rows_of(readings, [Listening("fast", 0, 9), Listening("slow", 0, 6, cadence_s=4)])
    np.testing.assert_array_equal(found.levels_at(["slow"])[:, 0], [-60] * 4 + [-np.inf] * 2 + [np.nan] * 2)


def test_a_recording_is_learned_from_as_it_plays_and_never_ahead():
    radio_map, walk = map_of(MONITORS[:3]), rows([*ROOMS.values(), ROOMS["study"], CORNER], 62)
    row, monitor = np.nonzero(walk.rssi)
    columns = walk.time[row], np.array(MONITORS)[monitor], walk.device[row], walk.rssi[row, monitor]
    readings = Readings(*columns, walk.channel[row])
    whole, part = (
        [(tick.estimates.zone[0], tick.estimates.confidence[0]) for tick in track(radio_map, recording)]
        for recording in (readings, some(readings, readings.time <= 305))
    )
    assert whole[:305] == part
    assert whole[-1][0] == "study"
