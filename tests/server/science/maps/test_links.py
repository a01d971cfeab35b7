from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.science.data.survey import Survey
from roomprint.science.maps import links
from roomprint.science.maps.links import Links
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint.science.simulation import Building
from tests.measures import level_between

BUILDING = Building(1)
COUNT = len(BUILDING.monitors)


def measured(seed, places=BUILDING.monitor_places, hearing_db=(0,) * COUNT):
    random = np.random.default_rng(seed)
    levels = (
        (
            BUILDING.monitors[j],
            BUILDING.monitors[i],
            level_between(BUILDING, *sorted((places[i], places[j]))) + hearing_db[i],
        )
        for i in range(COUNT)
        for j in range(COUNT)
        if i != j
    )
    noisy = [(sender, listener, dbm + random.normal(0, 1.5)) for sender, listener, dbm in levels]
    return Links.of(BUILDING.monitors, [reading for reading in noisy if reading[2] > -96])


@given(st.integers(0, 2**32), st.integers(2, 8))
def test_gains_do_not_depend_on_the_paths_between_monitors(seed, count):
    random = np.random.default_rng(seed)
    path, hearing, power = random.uniform(-40, -20, (count, count)), *random.uniform(-8, 8, (2, count))
    levels = path + path.T + hearing[:, None] + power
    np.fill_diagonal(levels, np.nan)
    gains = links.gains(Links(tuple(map(str, range(count))), levels.astype(np.float32)))
    assert list(gains.values()) == pytest.approx(hearing - power - np.mean(hearing - power), abs=0.06)


def test_a_first_map_beats_guessing_by_far_and_wrong_positions_do_not():
    truth = BUILDING.survey(5, visits=1)

    def accuracy(heard):
        layout = replace(BUILDING.layout, links=tuple(heard.readings()))
        radio_map = build_map(Survey.empty(), Recipe(), layout)
        return np.mean(radio_map.locate(truth.levels_at(radio_map.monitors)).zone == truth.zone)

    heard = measured(0)
    assert accuracy(heard) > 0.6
    truth = truth.with_monitors(truth.monitors)
    truth.rssi[:] = truth.rssi[:, ::-1]
    assert accuracy(heard) < 0.2


@pytest.mark.parametrize("monitor", range(COUNT))
def test_only_the_monitor_that_changed_is_blamed(monitor):
    before, name = measured(0), BUILDING.monitors[monitor]
    assert links.findings(before, measured(monitor + 1)) == {}
    deaf = np.where(np.arange(COUNT) == monitor, -25, 0)
    assert links.findings(before, measured(1, hearing_db=deaf)) == {name: "deaf"}
    places = list(BUILDING.monitor_places)
    here = places[monitor]
    far = max(
        (p for p in places if p.floor == here.floor), key=lambda p: np.hypot(p.x - here.x, p.y - here.y)
    )
    places[monitor] = far._replace(x=far.x - 1)
    assert links.findings(before, measured(1, places)) == {name: "moved"}


def test_links_are_read_back_from_their_survey_and_from_one_that_has_a_first_map_too():
    heard = measured(0)
    stored = links.as_survey(heard)
    # Release 0.1 put a level on the diagonal, and modelled rows after the monitors' own.
    older = Survey.of(heard.monitors, np.vstack([np.where(np.eye(COUNT), -45, stored.rssi), [-70] * COUNT]))
    assert links.from_survey(stored).readings() == links.from_survey(older).readings() == heard.readings()
    assert links.from_survey(stored, without=heard.monitors[:1]).monitors == heard.monitors[1:]


def test_a_monitor_that_heard_nobody_is_deaf_if_it_was_heard_and_otherwise_isolated():
    heard = Links.of("abcd", [("a", "b", -60), ("b", "a", -60), ("c", "a", -70)])
    assert links.heard_nobody(heard) == {"c": "deaf", "d": "isolated"}
