import numpy as np
import pytest

from roomprint.science import Recipe, Survey, Tracker, build_map

HALL, KITCHEN, CORNER = [-53, -68, -67], [-66, -48, -77], [-52, -64, -71]


def zones_shown(start, places):
    """By a map of three spots, for a tag that was in one zone and is then at each place for a second."""
    random, visits = np.random.default_rng(0), [HALL, KITCHEN, HALL, KITCHEN, CORNER]
    survey = Survey.of(
        list("abc"),
        np.repeat(visits, 10, axis=0) + random.normal(0, 1, (50, 3)),
        zone=np.repeat(["hall", "kitchen", "hall", "kitchen", "kitchen"], 10),
        time=np.arange(50) + np.repeat(np.arange(5) * 200, 10),
    )
    tracker = Tracker(build_map(survey, Recipe(tune=False)))
    tracker.keep(["tag"])
    tracker.restore("tag", start)
    for now, place in enumerate(places, start=1):
        for monitor, dbm in zip("abc", place, strict=True):
            tracker.monitor_reported(monitor, now)
            tracker.observe(monitor, ["tag"], [dbm + random.normal(0, 1)], [now], now)
        yield tracker.tick(now).estimates.zone[0]


@pytest.mark.parametrize(("place", "zone"), [(HALL, "hall"), (KITCHEN, "kitchen"), (CORNER, "kitchen")])
def test_a_short_visit_to_another_corner_is_not_averaged_into_its_room(place, zone):
    assert list(zones_shown("hall", [place] * 29))[-1] == zone


def test_a_walk_between_two_corners_that_were_surveyed_apart_stays_in_their_room():
    assert set(zones_shown("kitchen", [KITCHEN] * 20 + [CORNER] * 20)) == {"kitchen"}
