from roomprint.storage.models import Device
from tests.harness import STRANGER, TAG


def restate(flat):
    runtime = flat.runtime
    runtime.writer.unwritten += runtime._trackers.restated(runtime.config_cache.configs.values(), flat.now)
    flat.work()


def test_restating_mends_a_zone_that_another_worker_stored_and_otherwise_makes_no_event(flat):
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 3)
    restate(flat)
    assert flat.events() == [("enter", "kitchen")]
    with flat.runtime.store.record("home") as site:
        site.named(Device, "tag").zone = "study"
    restate(flat)
    assert flat.events()[1:] == [("leave", "study"), ("enter", "kitchen")]
