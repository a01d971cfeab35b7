"""Battery levels in adverts. The bytes follow the Eddystone-TLM, Battery Service and BTHome v2 formats."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomprint_agent.frames.ble import beacon_and_battery_in, decode_ble
from roomprint_agent.frames.heard import Heard
from roomprint_agent.tally import Tally
from roomprint_shared.batteries import Battery
from tests.agent.frames import IBEACON, IBEACON_DATA, PHONE, extended, legacy


def service_data(hex_text):
    data = bytes.fromhex(hex_text)
    return bytes([len(data) + 1, 0x16]) + data


@pytest.mark.parametrize(
    ("data", "battery"),
    [
        ("aafe 2000 0bb8 1800 00000001 00000002", Battery(None, 3.0)),
        ("aafe 2000 0000 1800 00000001 00000002", None),  # powered by USB
        ("aafe 2001 0bb8 1800 00000001 00000002 00000000", None),  # encrypted
        ("aafe 2000 0bb8", None),
        ("0f18 57", Battery(87, None)),
        ("0f18 00", Battery(0, None)),
        ("0f18 ff", None),
        ("0f18 5701", None),
        ("d2fc 40 0161 02c409", Battery(97, None)),
        ("d2fc 44 0001 0105", Battery(5, None)),
        ("d2fc 40 0001 020161", None),  # a packet id and a temperature whose bytes look like a level
        ("d2fc 41 0161 02c409", None),  # encrypted
        ("d2fc 40 01", None),
        ("6ffd 57", None),
    ],
)
def test_a_battery_level_is_read_only_where_the_format_says_that_it_is_one(data, battery):
    assert decode_ble(legacy((PHONE, True, -70, service_data(data)))) == [
        Heard(PHONE, -70, None, True, None, battery)
    ]


def test_a_level_after_a_beacons_identity_is_read_too():
    (heard,) = decode_ble(extended((PHONE, True, -70, IBEACON_DATA + service_data("0f18 57"))))
    assert (heard.beacon, heard.battery) == (IBEACON, Battery(87, None))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(["aafe2000", "aafe", "0f18", "d2fc", "d2fc40", "d2fc4000"]), st.binary(max_size=16))
def test_any_service_data_gives_a_possible_level_or_none(start, rest):
    advert = service_data(start + rest.hex())
    _, battery = beacon_and_battery_in(advert, 0, len(advert))
    assert battery is None or (0 <= (battery.percent or 0) <= 100 and 0 <= (battery.volts or 0) < 7)


def test_a_level_is_sent_once_and_survives_a_summary():
    tally = Tally()
    tally.add([Heard("tag", -60, battery=Battery(None, 2.9)), *[Heard("tag", -60)] * 50], 0)
    assert tally.take(1) == [{"address": "tag", "rssi": -60, "age": 1, "battery_volts": 2.9}]
    tally.add([Heard("tag", -60)], 1)
    assert tally.take(1) == [{"address": "tag", "rssi": -60, "age": 0}]
