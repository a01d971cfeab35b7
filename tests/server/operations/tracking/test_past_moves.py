"""The moves between zones that daily use has shown, after restarts and edits."""

import pytest

from roomprint.operations.tracking.trackers import RECOUNT_S, Trackers
from tests.harness import TAG


def learned(harness, trackers=None):
    """The moves that the site's tracker knows, by the zone left and the zone entered."""
    (tracker,) = (trackers or harness.runtime._trackers)._trackers.values()
    moves = tracker.tracker.moves.moves
    return {(left, entered): count for entered in moves for left, count in moves[entered].items()}


def walk(flat, *rooms):
    for room in rooms:
        flat.hear({TAG: room}, 20, step=4)


@pytest.mark.slow
def test_moves_outlast_restarts_renames_and_merges_and_go_with_their_device(flat):
    walk(flat, "kitchen", "hall", "study", "hall", "kitchen")
    walked = {("kitchen", "hall"): 1, ("hall", "study"): 1, ("study", "hall"): 1}
    assert learned(flat) == walked
    flat.restart()
    flat.wait(1)
    assert learned(flat) == walked

    flat.call("PUT", "/zones/study", {"name": "den"})
    flat.wait(1)
    assert learned(flat) == {("kitchen", "hall"): 1, ("hall", "den"): 1, ("den", "hall"): 1}

    before = flat.get()["maps"]["ble"]
    flat.call("POST", "/zones/living/merge", {"zones": ["kitchen", "hall"]})
    flat.wait(10)
    flat.wait(1)
    assert learned(flat) == {("living", "den"): 1, ("den", "living"): 1}
    flat.call("POST", f"/maps/ble/{before}/activate")
    flat.wait(1)
    assert ("kitchen", "hall") in learned(flat)

    flat.call("DELETE", "/devices/tag")
    flat.wait(1)
    assert learned(flat) == {}


@pytest.mark.slow
def test_a_worker_learns_from_the_devices_of_the_others(flat):
    runtime = flat.runtime
    other = Trackers(runtime.store, runtime.map_cache, shares=2, owns=lambda _: False)
    other.step(runtime.config_cache.configs.values(), flat.now)
    walk(flat, "kitchen", "hall", "study")
    flat.wait(RECOUNT_S)
    other.step(runtime.config_cache.configs.values(), flat.now)
    assert learned(flat, other) == {("kitchen", "hall"): 1}
