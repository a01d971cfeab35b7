import subprocess
import sys
from contextlib import closing

import pytest

from roomprint_agent.spool import Spool
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import MAX_SPOOL_AGE_S

READINGS = [{"address": "c0:ff:ee:00:00:01", "rssi": -60, "age": 0.5}] * 3


def drain(spool):
    made = []
    while batch := spool.newest():
        made.append(batch.made)
        spool.remove(batch)
    return made


def test_batches_and_their_ids_survive_a_killed_process(tmp_path):
    script = f"""
import os, pathlib, sys
from roomprint_agent.spool import Spool
spool = Spool(pathlib.Path(sys.argv[1]), "boot")
spool.put("m1", "ble", 7.0, {READINGS})
print(spool.newest().id, flush=True)
os._exit(0)"""
    path = tmp_path / "spool"
    its_id = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, text=True
    ).stdout.strip()
    with closing(Spool(path, "boot")) as spool:
        assert spool.newest()[1:] == (its_id, "m1", "ble", 7.0, READINGS)
        assert spool.depth["ble"] == 1
    assert path.stat().st_mode & 0o077 == 0


def test_a_full_spool_drops_its_oldest_and_counts_them(tmp_path):
    with closing(Spool(tmp_path / "spool", "boot", limit_bytes=10_000)) as spool:
        for second in range(100):
            spool.put("m1", "ble", second, READINGS)
        assert (tmp_path / "spool").stat().st_size < 40_000
        kept = drain(spool)
        assert 25 < len(kept) < 75
        assert kept == list(range(99, 99 - len(kept), -1))
        assert (spool.dropped["ble"], spool.depth["ble"]) == (3 * (100 - len(kept)), 0)


def test_batches_expire_before_the_server_forgets_their_ids():
    spool = Spool(None, "boot")
    spool.put("m1", "wifi", 10, READINGS)
    spool.put("m1", "wifi", 30, READINGS)
    spool.expire(20 + MAX_SPOOL_AGE_S)
    assert (drain(spool), spool.dropped["wifi"]) == ([30], 3)


def test_on_disk_an_earlier_boot_s_batches_are_placed_by_the_server_s_clock(tmp_path):
    with closing(Spool(tmp_path / "spool", "first")) as spool:
        spool.relate(1_000)
        spool.put("m1", "ble", 500, READINGS)
    with closing(Spool(tmp_path / "spool", "never reached the server")) as spool:
        spool.put("m1", "ble", 5, READINGS)
    with closing(Spool(tmp_path / "spool", "third")) as spool:
        assert spool.newest() is None
        spool.relate(1_600)
        assert (drain(spool), spool.dropped["ble"]) == ([-100], 3)


def test_an_earlier_boot_s_batches_are_not_taken_for_fresh_when_the_server_s_clock_is_behind(tmp_path):
    with closing(Spool(tmp_path / "spool", "first")) as spool:
        spool.relate(5_000)
        spool.put("m1", "ble", 490, READINGS)
        spool.put("m1", "ble", 500, READINGS)
    with closing(Spool(tmp_path / "spool", "second")) as spool:
        spool.relate(2_000)
        assert drain(spool) == [0, -10]


def test_a_damaged_spool_is_replaced_and_a_held_one_is_refused(tmp_path, caplog):
    (tmp_path / "spool").write_bytes(b"not a database" * 100)
    with closing(Spool(tmp_path / "spool", "boot")) as spool:
        spool.put("m1", "ble", 1, READINGS)
        assert drain(spool) == [1]
        with pytest.raises(ConflictError, match="another agent is running"):
            Spool(tmp_path / "spool", "boot")
    assert "damaged" in caplog.text
