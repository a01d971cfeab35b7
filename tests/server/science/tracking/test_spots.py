"""Corrected spots, on made-up levels with fading and lost frames."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.science import Readings, Survey
from roomprint.science.tracking import Tracker, sharing
from roomprint.science.tracking.recorded import Listening, recorded_fingerprints
from roomprint.science.tracking.spots import Signature, Spot, Stop, stops_in

MONITORS = ("a", "b", "c", "d")
CORNER, NEXT_ROOM = np.array([-70, -58, -62, -80]), np.array([-58, -50, -76, -84])
SURVEYED = sharing.Places.of(Survey.of(MONITORS, [NEXT_ROOM, [-78, -66, -52, -74]], zone=["hall", "study"]))
NOBODY = sharing.Places.of(Survey.empty())


def heard(levels_at, seconds, *, every_s=1, caught=0.9):
    random = np.random.default_rng(0)
    return [
        (float(time), monitor, "tag", level + random.normal(0, 3), 0)
        for time in range(every_s, seconds + 1, every_s)
        for monitor, level in zip(MONITORS, levels_at(time), strict=True)
        if random.random() < caught
    ]


def spot_of(rows, until):
    readings = Readings(*map(np.array, zip(*(row for row in rows if row[0] <= until), strict=True)))
    fingerprints = recorded_fingerprints(readings, [Listening(name, -60, until) for name in MONITORS], {})
    stop, signature = stops_in(fingerprints)[-1]
    return Spot((1, 0), "tag", "study", signature), stop


@pytest.mark.parametrize(
    ("every_s", "caught", "leaves_within_s"), [(1, 0.9, 10), (1, 0.15, 45), (5, 0.6, 45), (30, 0.9, 60)]
)
def test_a_device_is_held_until_it_moves_however_seldom_it_is_heard(every_s, caught, leaves_within_s):
    said, moved = 90, 180
    rows = heard(
        lambda t: CORNER if t <= moved else NEXT_ROOM, moved + leaves_within_s, every_s=every_s, caught=caught
    )
    tracker, spot, shown = Tracker(None), spot_of(rows, said)[0], {}
    tracker.keep(["tag"])
    for now in sorted({row[0] for row in rows}.union(range(1, moved + leaves_within_s, 10))):
        for name in MONITORS:
            tracker.monitor_reported(name, now, cadence_s=1)
        for _, monitor, device, rssi, _ in (row for row in rows if row[0] == now):
            tracker.observe(monitor, [device], [rssi], [now], now)
        if now > said and spot:
            tracker.spots.use([spot])
            spot = tracker.spots.put_at(spot)
        shown[now] = "".join(tracker.tick(now).estimates.zone)
    assert {zone for now, zone in shown.items() if said < now <= moved} == {"study"}
    assert shown[max(shown)] == ""


@pytest.mark.parametrize("arrived", [57, 45, 10])
def test_only_the_time_since_it_arrived_is_learned_from(arrived):
    spot, stop = spot_of(heard(lambda time: CORNER if time > arrived else NEXT_ROOM, 60), 60)
    assert arrived < stop.time[0] <= min(arrived + 8, 60)
    assert np.abs(np.array(list(spot.signature.levels.values())) - CORNER).max() < 5


def test_a_spot_is_shared_only_where_nothing_speaks_against_it():
    def at(levels, zone="study"):
        return Spot((1, 0), "tag", zone, Signature(dict(zip(MONITORS, levels, strict=True)), 1))

    dog = sharing.Places(MONITORS, CORNER[None] - 7.0, np.array(["hall"]))
    assert not sharing.is_contested(at(CORNER), SURVEYED, NOBODY)
    assert sharing.is_contested(at(CORNER), SURVEYED, dog)
    assert sharing.is_contested(at(NEXT_ROOM + 15), SURVEYED, NOBODY)
    assert sharing.is_contested(at([-45, -55, -85, -88]), SURVEYED, NOBODY)
    both = [at(CORNER), replace(at(CORNER - 7, "hall"), id=(2, 0), device="dog")]
    assert sharing.relations(both).disputed.all()


def test_a_louder_devices_gain_stays_out_of_the_map():
    spot, stop = spot_of(heard(lambda _: NEXT_ROOM + 15, 30), 30)
    rows = sharing.map_rows(Stop(stop, spot.signature), SURVEYED)
    assert abs(np.median(rows.rssi - NEXT_ROOM)) < 3


@given(
    st.lists(
        st.tuples(st.integers(1, 90), st.integers(-100, -30), st.sampled_from([-70, -np.inf, np.nan])),
        min_size=1,
        max_size=30,
    )
)
def test_any_recording_is_cut_into_ordered_stops_with_finite_signatures(steps):
    gaps_s, *levels = zip(*steps, strict=True)
    rows = Survey.from_levels(["a", "b"], np.transpose(levels), time=np.cumsum(gaps_s))
    stops = stops_in(rows)
    times = np.concatenate([stop.rows.time for stop in stops])
    assert (np.diff(times) > 0).all()
    assert times[-1] == rows.time[-1]
    assert all(np.isfinite([*levels.values(), *rest]).all() and "a" in levels for _, (levels, *rest) in stops)
