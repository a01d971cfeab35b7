"""A stream of ever-new addresses, for two days of the server's clock."""

import gc
import sys

from roomprint.storage import journal

STEP_S = 600


def test_memory_and_disk_level_off(flat):
    def held():
        # These are bounded, but take days of segments to fill.
        journal._table.cache_clear()
        flat.runtime.journal.database.engine.clear_compiled_cache()
        gc.collect()
        files = (*flat.settings.data.glob("journal.*"), *flat.settings.data.glob("journal/*"))
        return sys.getallocatedblocks(), sum(path.stat().st_size for path in files)

    def run(hours):
        for _ in range(hours * 3_600 // STEP_S):
            flat.post("m1", [{"address": f"{flat.now}-{number}", "rssi": -50} for number in range(500)])
            flat.wait(1)
            assert 500 <= sum(flat.counts().values()) + flat.get("/occupancy")["unplaced"] <= 1_000
            flat.wait(STEP_S - 1)

    flat.call("PUT", "", {"max_devices": 1_000})
    run(25)  # by now the oldest batch ids have expired too
    blocks, disk = held()
    run(23)  # 69,000 more addresses, which would take 3 MB
    later_blocks, later_disk = held()
    assert later_blocks - blocks < 20_000
    assert later_disk - disk < 50_000
