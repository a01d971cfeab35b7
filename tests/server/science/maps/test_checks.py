from dataclasses import replace

import numpy as np
import pytest

from roomprint.science import Recipe, Survey, build_map
from roomprint.science.data.layout import Layout
from roomprint.science.maps.checks import PixelScale, check_survey, lost_zones, worse_on_known
from roomprint.science.maps.checks.matching import distances_db
from roomprint.science.simulation import Building
from tests.slips import SLIPS, shuffled

BUILDING = Building(7)
KNOWN, NEW = BUILDING.survey(1, visits=2), BUILDING.survey(2, visits=1)
UNLABELLED = replace(NEW, zone=np.full(len(NEW), ""))
QUICK = Recipe(tune=False, interpolation="none")


@pytest.mark.parametrize("name", SLIPS)
def test_each_slip_is_named(name):
    kinds, slip = SLIPS[name]
    for layout in (Layout(), BUILDING.layout):
        assert check_survey(slip(NEW), KNOWN, layout).kind in kinds


@pytest.mark.parametrize(
    ("new", "known"),
    [
        (NEW, KNOWN),
        (UNLABELLED, KNOWN),
        (replace(NEW, rssi=NEW.rssi - 8), KNOWN),
        (NEW.with_monitors(NEW.monitors[::2]), KNOWN),
        (NEW.take(slice(1)), KNOWN),
        (NEW.take(NEW.floor == "first"), KNOWN.take(KNOWN.floor != "first")),
        (NEW.take(NEW.xy[:, 0] > 12), KNOWN.take(KNOWN.xy[:, 0] < 12)),
        (replace(NEW, monitors=tuple(f"other-{name}" for name in NEW.monitors)), KNOWN),
        (NEW, None),
        (NEW, Survey.empty()),
        (Survey.empty(), KNOWN),
    ],
)
def test_a_good_survey_passes(new, known):
    assert check_survey(new, known, BUILDING.layout) is None
    assert check_survey(new, known) is None


@pytest.mark.parametrize(
    ("survey", "layout"),
    [
        (NEW, Layout(BUILDING.layout.zones)),
        (UNLABELLED, Layout(BUILDING.layout.zones)),
        (UNLABELLED, Layout(monitors=BUILDING.layout.monitors)),
    ],
    ids=["named zones", "outlines", "monitors"],
)
def test_the_plan_alone_shows_the_unit_of_a_first_survey(survey, layout):
    assert check_survey(survey, None, layout) is None
    for unit in ("centimetres", "millimetres", "feet"):
        assert check_survey(SLIPS[unit][1](survey), None, layout).kind == unit


def test_pixels_are_known_by_the_floors_scale():
    scales = dict.fromkeys(NEW.distinct("floor"), PixelScale((30, 700), (0.02, -0.02)))
    in_pixels = replace(NEW, xy=NEW.xy * [50, -50] + [30, 700])
    assert check_survey(in_pixels, KNOWN, pixels=scales).kind == "pixels"
    assert check_survey(in_pixels, KNOWN).kind == "scale"


def test_a_shifted_origin_is_measured():
    message = check_survey(replace(NEW, xy=NEW.xy + np.array([100, -40])), KNOWN).message
    x, y = (float(part.split()[-1]) for part in message.split(" m to ")[:2])
    assert (x, y) == pytest.approx((100, -40), abs=1)


def test_the_distance_ignores_transmit_power_and_monitors_that_were_not_listening():
    one = np.array([[-50, -60, -70, np.nan]], np.float32)
    others = np.array(
        [[-60, -70, -80, -30], [-50, -60, -np.inf, -30], [-50, np.nan, np.nan, -30]], np.float32
    )
    assert distances_db(one, others)[0] == pytest.approx([0, np.std([0, 0, 30], ddof=1), np.inf], abs=0.05)


def test_a_map_is_worse_with_a_bad_survey_and_not_with_a_good_one():
    current = build_map(KNOWN, QUICK)
    good, bad = (build_map(Survey.joined([KNOWN, *added]), QUICK) for added in ([NEW], [shuffled(KNOWN)] * 6))
    assert worse_on_known(KNOWN, current, good) is None
    assert worse_on_known(KNOWN, current, bad).kind == "worse"


def test_only_a_zone_that_is_still_wanted_can_be_lost():
    without = build_map(KNOWN.take(KNOWN.zone != "kitchen"), QUICK)
    assert "'kitchen'" in lost_zones(KNOWN, without, KNOWN.distinct("zone")).message
    assert lost_zones(KNOWN, without, without.zones) is None
