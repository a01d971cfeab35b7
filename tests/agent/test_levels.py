"""Drivers whose signal levels are missing, impossible or constant."""

import pytest

from roomprint_agent.frames.heard import Heard
from roomprint_agent.frames.levels import LevelCheck
from roomprint_agent.replay import read_recording
from roomprint_shared.errors import BadInputError
from tests.agent.frames import PHONE, legacy, probe, radiotap
from tests.agent.test_captures import pcap


def checked(*bursts):
    check = LevelCheck()
    for levels in bursts:
        heard = [Heard(f"device {at % 5}", dbm) for at, dbm in enumerate(levels) if dbm is not None]
        check.add(heard, levels.count(None))
    return check.usable, check.problem()


def test_a_run_of_unusable_levels_is_a_fault_until_one_good_level():
    bad = [[0, -128]] * 10
    assert checked(*bad) == (False, "gives only impossible signal levels, such as 0 or -128 dBm")
    assert checked([None] * 20) == (False, "gives frames without a signal level")
    assert checked(*bad[1:], []) == checked(*bad, [-60]) == (True, None)
    assert checked([-60] + [0] * 63, [None] * 63 + [-61]) == (True, None)  # aggregates, with one level each


def test_one_level_for_every_device_is_named_but_one_steady_tag_is_not():
    assert checked(*[[-100] * 10] * 20) == (True, "gives every device the same signal level, -100 dBm")
    assert checked(*[[-100] * 10] * 20, [-99]) == checked(*[[-60]] * 500) == (True, None)


def test_replay_refuses_a_capture_with_no_possible_level_and_skips_single_ones(tmp_path, caplog):
    path = tmp_path / "air.pcap"
    bad = [probe(header=radiotap(rssi=dbm)) for dbm in (0, -128)]
    for capture in (pcap(127, bad), pcap(187, [b"\x04" + legacy((PHONE, False, 0, b""))])):
        path.write_bytes(capture)
        with pytest.raises(BadInputError, match="only impossible signal levels, such as 0"):
            read_recording(path, "m1", None)
    path.write_bytes(pcap(127, [*bad, probe()]))
    assert [each.heard.rssi for each in read_recording(path, "m1", None)] == [-61]
    assert "skipped 2 frame(s) with an impossible signal level" in caplog.text
