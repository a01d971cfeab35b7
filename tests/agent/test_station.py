"""Modes, health and recovery, on a scripted radio. tests/radio does the same on the real stacks."""

import itertools
import threading

import httpx2
import pytest

from roomprint_agent.frames.heard import Heard
from roomprint_agent.radios.base import Driver, HungError, RadioError, Task
from roomprint_agent.service import serve
from roomprint_agent.station import Station
from roomprint_shared.wire import Orders
from tests.agent.link import Link

BEACON = Orders(mode="beacon", beacon="identity")


class Scripted(Driver, Task):
    radio = "ble"

    def __init__(self, link):
        self.link, self.calls, self.audible, self.fault = link, [], True, None

    def _note(self, call):
        self.calls.append((self.link.now, call))

    def times(self, call):
        return [at for at, each in self.calls if each == call]

    def find(self):
        if not self.expected:
            raise RadioError("there is no spare adapter")
        return "hci0"

    def capture(self):
        self._note("capture")
        self.check()
        self.pulse = 0
        return self

    def beacon(self, orders):
        self._note(f"beacon {orders.beacon}")
        self.check()
        return self

    def poll(self, orders, server_time):
        self.pulse += self.audible
        return [Heard("tag", -60)] if self.audible and orders.mode == "capture" else []

    def check(self):
        if self.fault:
            raise self.fault

    def close(self):
        self._note("close")

    def reset(self):
        self._note("reset")

    def refresh(self):
        self._note("refresh")

    def release(self):
        self._note("release")


class Rig(Link):
    def __init__(self, folder=None):
        super().__init__()
        self.radio = Scripted(self)
        self.station = Station("m1", self.radio, self.uplink, folder, self.clock)

    def run(self, seconds, step_s=0.25):
        """Gives the radio's health at the end."""
        for _ in range(int(seconds / step_s)):
            self.station.step()
            self.send_for(step_s)
        return self.station.health(self.now)

    def skip(self, seconds):
        """As `run`, but quicker, for nothing is sent."""
        for _ in range(seconds):
            self.station.step()
            self.now += 1
        return self.station.health(self.now)


@pytest.fixture
def rig():
    return Rig()


def test_it_follows_the_server_s_orders_and_reports_the_real_mode(rig):
    health = rig.run(3)
    assert (health.mode, health.listening, health.frames_per_s) == ("capture", True, 4)
    assert len(rig.batches[-1][1].readings) == 4
    for orders in (BEACON, Orders(mode="idle")):
        rig.orders = orders
        health = rig.run(3)
        assert (health.mode, health.listening, rig.batches[-1][1].readings) == (orders.mode, False, [])
    assert [call for _, call in rig.radio.calls] == [
        "capture",
        "close",
        "beacon identity",
        "close",
        "release",
    ]


def test_new_channels_do_not_interrupt_a_capture(rig):
    rig.run(2)
    rig.orders = Orders(channels=[1, 6])
    rig.run(3)
    assert len(rig.radio.calls) == 1


def test_a_mode_that_fails_is_reported_with_its_cause_and_tried_again(rig, caplog):
    rig.orders, rig.radio.fault = BEACON, RadioError("hostapd said\n\x1b" + "x" * 900, "Mend it.")
    health = rig.run(120)
    assert (health.mode, health.problem[:14], health.fix) == ("idle", "hostapd said x", "Mend it.")
    assert len(rig.radio.times("beacon identity")) < 20
    assert caplog.text.count("hostapd said") == 1
    rig.radio.fault = None
    health = rig.run(9)
    assert (health.mode, health.problem) == ("beacon", None)


def test_without_the_server_a_beacon_goes_back_to_capture(rig):
    rig.orders = BEACON
    rig.run(2)
    assert rig.skip(100).mode == "beacon"
    assert rig.skip(30).mode == "capture"


@pytest.mark.parametrize(("last", "mode"), [(Orders(mode="idle"), "idle"), (BEACON, "capture")])
def test_a_restart_during_an_outage_keeps_an_idle_monitor_idle(tmp_path, last, mode):
    before = Rig(tmp_path)
    before.orders = last
    before.run(2)
    after = Rig(tmp_path)
    after.trouble = httpx2.ConnectError("refused")
    assert after.run(30).mode == mode
    assert bool(after.radio.times("capture")) == (mode == "capture")


def test_a_radio_that_nobody_expects_is_not_reported(rig):
    rig.radio.expected = False
    rig.run(10)
    assert rig.tries == []


def test_a_quiet_room_is_listened_to_and_the_adapter_left_mostly_alone(rig):
    rig.run(2)
    rig.radio.audible = False
    for _ in range(10):
        health = rig.skip(307)
        assert health.problem is None
    assert rig.run(3).listening
    assert rig.radio.times("reset") == []
    rig.skip(2 * 3_600)
    assert len(rig.radio.times("reset")) == 2


def test_silence_where_there_was_traffic_is_deafness_and_recovery_goes_step_by_step(rig):
    rig.radio.expects_traffic = True
    rig.run(2)
    rig.radio.audible, began = False, rig.now
    assert rig.run(12).listening
    health = rig.run(8)
    assert not health.listening
    assert "stopped hearing" in health.problem
    assert (len(rig.radio.times("capture")), rig.radio.times("reset")) == (2, [])
    assert not rig.skip(1_000).listening
    resets = rig.radio.times("reset")
    assert resets[0] - began == pytest.approx(30, abs=3)
    assert [b - a for a, b in itertools.pairwise(resets)] == pytest.approx([60, 120, 240, 480], abs=3)
    rig.radio.audible = True
    health = rig.run(4)
    assert (health.listening, health.problem) == (True, None)


def test_an_adapter_that_survives_a_reset_and_expects_nothing_is_in_a_quiet_room(rig):
    rig.radio.expects_traffic = True
    rig.run(2)
    rig.radio.audible = False
    assert not rig.run(20).listening
    rig.radio.expects_traffic = False
    assert not rig.run(5).listening
    assert rig.run(15).listening


def test_an_adapter_that_does_not_answer_is_reset_at_once_and_then_sparingly(rig):
    rig.run(2)
    rig.radio.fault, began = HungError("hci0 does not answer"), rig.now
    assert rig.skip(200).problem == "hci0 does not answer"
    assert [at - began for at in rig.radio.times("reset")] == pytest.approx([2, 70, 195], abs=12)


def test_a_task_is_started_afresh_when_its_lifetime_ends(rig):
    rig.radio.lifetime_s = 100
    rig.run(2)
    rig.skip(150)
    assert [call for _, call in rig.radio.calls] == ["capture", "refresh", "close", "capture"]


def test_a_driver_that_stalls_is_not_listening(rig):
    assert rig.run(3).listening
    rig.send_for(10)
    assert not rig.batches[-1][1].health.listening


def test_an_unexpected_error_ends_the_service_and_gives_the_adapter_back(rig):
    rig.run(2)
    rig.radio.poll = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        serve([rig.station], rig.uplink, threading.Event())
    assert [call for _, call in rig.radio.calls[-2:]] == ["close", "release"]
