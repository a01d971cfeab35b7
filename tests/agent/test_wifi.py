"""The parts of the Wi-Fi radio that need no radio."""

from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import Dot11Beacon, RadioTap

from roomprint_agent.radios.wifi import hopping
from roomprint_agent.radios.wifi.beacon import beacon_frame
from roomprint_agent.radios.wifi.iw import AccessPoint, busiest_channels, parse_abilities, parse_scan
from roomprint_shared.wire import Orders
from tests.agent.frames import MONITOR

# In the form that iw prints. Newer versions give frequencies a decimal.
NO_MONITOR_MODE = """Wiphy phy0
\tSupported interface modes:
\t\t * IBSS
\t\t * managed
\t\t * AP
\t\t * P2P-client
\tBand 1:
\t\tFrequencies:
\t\t\t* 2412 MHz [1] (20.0 dBm)
\t\t\t* 2467.0 MHz [12] (20.0 dBm) (no IR)
\t\t\t* 2484 MHz [14] (disabled)
\tBand 2:
\t\tFrequencies:
\t\t\t* 5180.0 MHz [36] (20.0 dBm)
\t\t\t* 5260 MHz [52] (20.0 dBm) (radar detection)
\t\t\t* 5955 MHz [1] (12.0 dBm) (no IR)
\tsoftware interface modes (can always be added):
\t\t * AP/VLAN
"""
SCAN = """BSS 10:20:30:40:50:60(on wlan0) -- associated
\tfreq: 2437.0
\tsignal: -48.00 dBm
\tSSID: freq: 2412 BSS signal: -1 dBm
\tBSS Load:
\t\t * station count: 3
BSS 10:20:30:40:50:61(on wlan0)
\tfreq: 5180
\tsignal: 60/100
"""


def test_abilities_follow_the_regulatory_domain():
    assert parse_abilities(NO_MONITOR_MODE) == (
        {"IBSS", "managed", "AP", "P2P-client"},
        {1, 12, 36, 52, 601},
        {1, 36},
    )


def test_a_scan_gives_only_levels_in_dbm_and_a_network_s_name_cannot_mislead_it():
    assert parse_scan(SCAN) == [("10:20:30:40:50:60", 6, -48, None)]


def test_near_access_points_outweigh_far_ones_and_monitors_do_not_count():
    found = [("a", 1, -80), ("b", 1, -82), ("c", 36, -45), ("d", 11, -92), (MONITOR, 6, -30)]
    assert busiest_channels(AccessPoint(*each) for each in found) == [36, 1]


def test_the_server_s_channels_win_over_nearby_and_usual_ones():
    assert hopping.rota(Orders(channels=[11]), [1]) == [11]
    assert hopping.rota(Orders(), [44, 1, 36, 6]) == [1, 36, 44]
    assert hopping.rota(Orders(), []) == (1, 6, 11)


@given(st.integers(7_000_000_000, 8_000_000_000), st.floats(0.01, 0.24))
def test_monitors_hop_in_step_also_when_one_lacks_a_band(turn, into_turn_s):
    rota, time = [6, 36, 11], turn * 0.25 + into_turn_s
    assert hopping.channel_now(rota, 0.25, time, rota) == rota[turn % 3]
    assert hopping.channel_now(rota, 0.25, time, {1, 6, 11}) == [6, 11, 11][turn % 3]
    assert hopping.channel_now(rota, 0.25, time, {1}) is None


def test_an_injected_beacon_names_its_channel_and_is_not_an_open_network():
    frame = RadioTap(beacon_frame(MONITOR, 11))
    told = frame[Dot11Beacon].network_stats()
    assert (frame.addr2, told["ssid"], told["channel"]) == (MONITOR, "roomprint-survey", 11)
    assert "OPN" not in told["crypto"]
