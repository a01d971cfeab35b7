"""Learning from use, on a server."""

import numpy as np
import pytest

from roomprint.operations.maps import learning
from roomprint.science.tracking.learning import fitting
from roomprint.storage import use_samples
from roomprint.storage.journal import Entry
from tests.harness import MONITORS, ROOMS, STRANGER, TAG, survey_table


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(fitting, "FEWEST_SAMPLE_ROWS", 100)


def live(harness, rooms, stay_s=75, device=None, gains_db=(0, 0, 0)):
    """Put a walk through these rooms in the journal, without tracking it, and let the server learn."""
    config, random = harness.runtime.config_cache.current("home"), np.random.default_rng(0)
    device, entries = device or config.key_of_name["tag"], []
    for levels in np.repeat([ROOMS[room] for room in rooms], stay_s, axis=0) + gains_db:
        harness.now += 1
        for monitor, level in zip(MONITORS, levels + random.normal(0, 2, 3), strict=True):
            batch = f"{monitor}{harness.now}".encode()
            entries.append(Entry(config.id, monitor, "ble", harness.now, batch, [(device, level, 0.2, 0)]))
    harness.runtime.journal.append(entries)
    harness.wait(max(300 - stay_s * len(rooms), 6))
    harness.work()


def sampled(harness):
    config = harness.runtime.config_cache.current("home")
    return use_samples.added_after(harness.runtime.journal.database, config.id, "ble", 0)[0]


def learned(harness):
    return learning.load(harness.runtime.store, harness.runtime.config_cache.current("home"), "ble")


def radio_of(harness, monitor):
    return harness.get(f"/monitors/{monitor}")["radios"][0]


def test_what_is_learned_survives_a_restart_and_a_new_map(flat):
    live(flat, ["kitchen", "hall", "study", "hall"])
    states = len(learned(flat).zone_model.zone)
    assert states > len(ROOMS)
    flat.restart()
    assert len(learned(flat).zone_model.zone) == states
    flat.upload(survey_table(device="watch"))
    flat.work()
    config = flat.runtime.config_cache.current("home")
    assert config.fit_is_current("ble")
    assert config.fits["ble"].inputs["map"][0] == 2
    assert learned(flat)
    flat.hear({TAG: "study"})
    assert flat.estimate()["zone"] == "study"


def test_strangers_and_still_devices_teach_nothing_and_cause_no_writes(flat):
    revision = flat.runtime.config_cache.current("home").revision
    live(flat, ["kitchen", "hall", "study", "hall"], device=STRANGER)
    live(flat, ["hall"] * 4)
    config = flat.runtime.config_cache.current("home")
    assert (sampled(flat), config.fits, config.revision) == (0, {}, revision)


def test_a_deleted_device_is_forgotten(flat):
    live(flat, ["kitchen", "hall", "study", "hall"])
    assert sampled(flat)
    flat.call("DELETE", "/devices/tag")
    assert learned(flat) is None
    flat.wait(60)
    fit = flat.runtime.config_cache.current("home").fits["ble"]
    assert (sampled(flat), fit.devices, learned(flat)) == (0, [], None)


def test_the_sample_expires_with_the_readings_and_what_it_taught_stays(flat):
    live(flat, ["kitchen", "hall", "study", "hall"])
    flat.wait(8 * 86_400)
    assert sampled(flat) == 0
    assert learned(flat)


def test_a_louder_replacement_is_noticed(flat):
    flat.hear({TAG: "hall"}, 1)
    live(flat, ["kitchen", "hall", "study", "hall"], gains_db=(0, 8, 0))
    gains_db = [radio_of(flat, monitor)["learned_gain_db"] for monitor in MONITORS]
    assert gains_db == [0, pytest.approx(7, abs=2), 0]


def test_a_moved_monitor_is_learned_again_and_says_how_far_it_is(flat):
    flat.hear({TAG: "hall"}, 1)
    assert radio_of(flat, "m3")["learning"] is None
    flat.now += 10
    flat.call("PUT", "/monitors/m3", {"changed": True})
    flat.work()
    assert radio_of(flat, "m3")["learning"] == {"learned": [], "remaining": ["hall", "kitchen", "study"]}
    live(flat, ["kitchen", "hall", "kitchen", "hall"])
    assert radio_of(flat, "m3")["learning"] == {"learned": ["hall", "kitchen"], "remaining": ["study"]}
    assert flat.get()["needs"]["ble"]["walk_again"][0]["zones"] == ["study"]
    live(flat, ["study", "hall", "study", "hall"])
    assert radio_of(flat, "m3")["learning"] is None
    assert flat.get()["needs"]["ble"]["walk_again"] == []

    # What it heard before it moved once more says nothing of it.
    flat.call("PUT", "/monitors/m3", {"changed": True})
    assert learned(flat) is None
    flat.wait(1)
    assert radio_of(flat, "m3")["learning"]["learned"] == []
