from dataclasses import replace

import numpy as np
import pytest

from roomprint.science import Readings, Survey, build_map
from roomprint.science.progress import silent
from roomprint.science.tracking.differences import HOUR_S, Differences, Hour, with_hours
from tests.server.science.tracking.test_tracking import FLAT, MONITORS, ROOMS

HALL_IS_KITCHEN = build_map(Survey.of(MONITORS, list(ROOMS.values()), zone=["kitchen", "kitchen", "study"]))


def hour(number, rooms, monitors=MONITORS):
    """It ends with ten seconds in each of these rooms."""
    levels = np.repeat([ROOMS[room] for room in rooms], 10, axis=0)[:, -len(monitors) :]
    time = number * HOUR_S - np.arange(len(levels), dtype=float)[::-1].repeat(len(monitors))
    names = np.tile(monitors, len(levels)), np.full(levels.size, "tag")
    return Hour(
        number * HOUR_S, Readings(time, *names, levels.ravel().astype("f4"), np.zeros(levels.size, int))
    )


def test_hours_side_by_side_give_what_each_gives_alone():
    hours = [
        hour(1, ["kitchen", "hall"]),
        hour(2, ["study", "hall", "study"]),
        hour(9, ["hall", "study"], MONITORS[1:]),
    ]
    together, alone = with_hours(Differences(), (FLAT, HALL_IS_KITCHEN), hours, {}, silent), Differences()
    for each in hours:
        with_hours(alone, (FLAT, HALL_IS_KITCHEN), [each], {}, silent)
    assert together == replace(alone, confidence=pytest.approx(alone.confidence, rel=1e-3))
    assert together.seconds.total() == 70
    assert together.zone_changes == [4, 3]
    assert together.seconds["hall", "kitchen"] == pytest.approx(30, abs=3)
