from hypothesis import given
from hypothesis import strategies as st

from roomprint_agent.frames.heard import Heard
from roomprint_agent.tally import MAX_DEVICES, Tally


def test_light_traffic_is_sent_whole_with_its_ages():
    tally = Tally()
    tally.add(
        [Heard("a", -60, None, True, "ibeacon:x"), Heard("b", -70, 6), Heard("c", 0), Heard("c", -128)], 9.5
    )
    tally.add([Heard("b", -72, 6)], 9.75)
    assert tally.take(10) == [
        {"address": "a", "rssi": -60, "age": 0.5, "random": True, "beacon": "ibeacon:x"},
        {"address": "b", "rssi": -70, "age": 0.5, "channel": 6},
        {"address": "b", "rssi": -72, "age": 0.25, "channel": 6},
    ]
    assert tally.take(11) == []


def test_a_talkative_device_becomes_its_mean_on_each_channel_and_a_quiet_one_is_kept():
    tally = Tally()
    tally.add([Heard("video", -50, 6), Heard("video", -54, 6), Heard("video", -70, 36)] * 2_000, 0)
    tally.add([Heard("phone", -80, 6)], 0)
    found = [(each["address"], each["channel"], each["rssi"]) for each in tally.take(0)]
    assert found == [("video", 6, -52), ("video", 36, -70), ("phone", 6, -80)]


@given(st.integers(1, 1_500), st.integers(1, 12))
def test_no_device_is_ever_left_out(devices, repeats):
    tally = Tally()
    tally.add([Heard(str(device), -60) for device in range(devices)] * repeats, 0)
    readings = tally.take(0)
    assert len({each["address"] for each in readings}) == devices
    assert len(readings) <= max(devices, 1_000)


def test_a_flood_of_addresses_is_bounded_and_counted():
    tally = Tally()
    tally.add((Heard(str(number), -60) for number in range(MAX_DEVICES + 7)), 0)
    assert (len(tally.take(0)), tally.dropped) == (MAX_DEVICES, 7)
