"""Hopping with adapters that are slow to tune or refuse a width, on a simulated clock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint_agent.radios.base import POLL_S, HungError, RadioError
from roomprint_agent.radios.wifi.hopping import Hopper, TuningTime
from roomprint_agent.radios.wifi.iw import AccessPoint, parse_scan, widest_channels
from roomprint_agent.radios.wifi.widths import WidestTuner, shapes
from roomprint_shared.channels import dwell_for
from roomprint_shared.wire import WideChannel


def wide(channel, width_mhz, centre_mhz):
    return WideChannel(channel=channel, width_mhz=width_mhz, centre_mhz=centre_mhz)


class SlowAdapter:
    def __init__(self, tune_s, usable=(1, 6, 11)):
        self.now, self.tune_s, self.tuning = 1000.0, tune_s, TuningTime()
        self.hopper = Hopper(self.tune, usable, self.tuning, lambda: self.now)

    def tune(self, *_):
        self.now += self.tune_s

    def share_on_agreed_channel(self, dwell_s, rota=(1, 6, 11), seconds=60):
        """Hops as a station does, and keeps its own account."""
        start, agreed_s = self.now, 0
        while self.now < start + seconds:
            self.hopper.follow(rota, [], dwell_s, self.now)
            wait_s = min(POLL_S, -self.now % dwell_s) + 0.001
            agreed_s += wait_s * (self.hopper.channel == rota[int(self.now / dwell_s) % len(rota)])
            self.now += wait_s
        return agreed_s / (self.now - start)


@pytest.mark.parametrize(
    ("tune_s", "before", "dwell_s", "after"),
    [(0.02, 0.92, 0.25, 0.92), (0.45, 0, 1.5, 0.7), (0.8, 0.2, 2, 0.6)],
)
def test_the_reported_share_is_true_and_a_longer_dwell_mends_it(tune_s, before, dwell_s, after):
    adapter = SlowAdapter(tune_s)
    assert (adapter.hopper.listening_share, adapter.tuning.seconds) == (None, None)
    assert adapter.share_on_agreed_channel(0.25) == pytest.approx(before, abs=0.07)
    assert adapter.hopper.listening_share == pytest.approx(before, abs=0.03)
    assert (adapter.tuning.seconds, dwell_for(adapter.tuning.seconds)) == (tune_s, dwell_s)
    assert adapter.share_on_agreed_channel(dwell_s) == pytest.approx(after, abs=0.02)
    assert adapter.hopper.listening_share == pytest.approx(after, abs=0.04)


@pytest.mark.parametrize("rota", [(6,), (6, 36, 149)])
def test_an_adapter_that_stays_on_one_channel_loses_no_time(rota):
    adapter = SlowAdapter(0.45)
    adapter.share_on_agreed_channel(0.25, rota)
    assert adapter.hopper.listening_share > 0.95
    assert adapter.tuning.seconds is None


def test_the_reported_tuning_time_ignores_jitter_and_one_delay_but_follows_a_change():
    tuning = TuningTime()
    for took_s in (0.08, 0.08, 0.08, 3, *[0.09, 0.075, 0.095] * 10):
        tuning.add(took_s)
    assert tuning.seconds == 0.08
    for _ in range(10):
        tuning.add(0.5)
    assert tuning.seconds == 0.5


def ht(offset, width="any"):
    return f"\tHT operation:\n\t\t * secondary channel offset: {offset}\n\t\t * STA channel width: {width}\n"


def vht(code, first, second=0):
    segments = f"\t\t * center freq segment 1: {first}\n\t\t * center freq segment 2: {second}\n"
    return f"{ht('above')}\tVHT operation:\n\t\t * channel width: {code} (some MHz)\n{segments}"


def he(width, first, second=0):
    segments = f"\t\t\tCenter Frequency Segment 0: {first}\n\t\t\tCenter Frequency Segment 1: {second}\n"
    return f"\tHE Operation:\n\t\t\tChannel Width: {width} MHz\n{segments}"


@pytest.mark.parametrize(
    ("mhz", "elements", "expected"),
    [
        (2437, ht("no secondary", "20 MHz"), None),
        (2437, ht("below", "20 MHz"), None),
        (2437, ht("below"), wide(6, 40, 2427)),
        (2412, vht(1, 0), wide(1, 40, 2422)),  # makers' 802.11ac rates at 2.4 GHz
        (5220, vht(0, 0), wide(44, 40, 5230)),
        (5220, vht(1, 42), wide(44, 80, 5210)),
        (5220, vht(1, 42, 50), wide(44, 160, 5250)),
        (5220, vht(2, 50), wide(44, 160, 5250)),
        (5220, vht(1, 42, 155), wide(44, 80, 5210)),  # 80+80
        (5220, vht(1, 155), None),
        (5975, he("80", 7), wide(605, 80, 5985)),
        (5975, he("80+80 or 160", 7, 15), wide(605, 160, 6025)),
        (5975, he("20", 5), None),
    ],
)
def test_an_access_point_s_width_is_read_from_a_scan(mhz, elements, expected):
    (found,) = parse_scan(f"BSS 10:20:30:40:50:60(on wlan0)\n\tfreq: {mhz}\n\tsignal: -48.00 dBm\n{elements}")
    assert found.wide == expected


def test_the_widest_nearby_access_point_of_a_channel_wins_and_then_the_loudest():
    found = [(-80, wide(44, 80, 5210)), (-40, wide(44, 40, 5230)), (-90, wide(44, 160, 5250))]
    found += [(-50, wide(6, 40, 2427)), (-60, wide(6, 40, 2447))]
    widest = widest_channels(AccessPoint("a", each.channel, rssi, each) for rssi, each in found)
    assert widest == [wide(6, 40, 2427), wide(44, 80, 5210)]


@given(st.sampled_from(range(36, 65, 4)))
def test_every_narrower_width_holds_the_primary_channel(channel):
    *widths, ht20, plain = shapes(wide(channel, 160, 5250))
    assert [width for width, _ in widths] == [160, 80, 40]
    assert all(wide(channel, *each).is_real() for each in widths)
    assert (ht20, plain) == (("HT20",), ())


def test_a_refused_width_is_narrowed_once_and_other_failures_are_raised():
    tried, failure = [], None

    def tune(channel, *shape):
        tried.append(shape)
        if failure or shape[0] in (160, 80):
            raise failure or RadioError("invalid argument")

    tuner = WidestTuner(tune)
    for _ in range(2):
        tuner.tune(44, wide(44, 160, 5250))
    assert tried == [(160, 5250), (80, 5210), (40, 5230), (40, 5230)]
    for failure, tries in ((HungError("no answer"), 1), (RadioError("down"), 2)):
        tried.clear()
        with pytest.raises(type(failure)):
            tuner.tune(6, None)
        assert len(tried) == tries
