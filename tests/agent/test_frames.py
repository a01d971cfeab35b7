import socket
import struct
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import Dot11, RadioTap

from roomprint_agent.frames.ble import decode_ble
from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.wifi import NAMED_CONTROL, ClientFilter, decode_wifi
from tests.agent import frames
from tests.agent.frames import MONITOR, PHONE, ROUTER, control, extended, legacy, probe, radiotap, wifi

addresses = st.binary(min_size=6, max_size=6).map(lambda mac: mac.hex(":"))
levels = st.integers(-128, 20)
OPTIONAL_FIELDS = ["TSFT", "Flags", "Rate", "Channel", "dBm_AntNoise", "Antenna", "RXFlags", "MCS", "VHT"]
PROBE_BODY = probe()[len(radiotap()) :]


def raw_radiotap(words, fields):
    body = struct.pack(f"<{len(words)}I", *words) + fields
    return struct.pack("<HH", 0, 4 + len(body)) + body + PROBE_BODY


@given(st.sets(st.sampled_from(OPTIONAL_FIELDS)), addresses, levels)
def test_wifi_agrees_with_scapy_whichever_fields_are_present(fields, address, rssi):
    header = RadioTap(present="+".join([*fields, "dBm_AntSignal"]), dBm_AntSignal=rssi, ChannelFrequency=5180)
    frame = probe(address, header)
    dissected = RadioTap(frame)
    channel = 36 if "Channel" in fields else None
    assert decode_wifi(frame) == Heard(dissected[Dot11].addr2, dissected.dBm_AntSignal, channel)
    assert decode_wifi(frame)[:2] == (address, rssi)


def test_the_first_signal_counts_and_not_an_antenna_s():
    more = 0xA0000000
    # Two presence words put the 8-byte timer after four bytes of padding.
    fields = bytes(4) + bytes(8) + struct.pack("bb", -50, -70)
    assert decode_wifi(raw_radiotap([more | 0x21, 0x20], fields)).rssi == -50


def test_a_signal_and_a_channel_are_found_behind_other_fields():
    fields = struct.pack("<B3xIHBB3xb", 0, 0, 5955, 1, 0, -66)  # flags, XChannel, MCS; then the next word's
    assert decode_wifi(raw_radiotap([0xA00C0002, 0x20], fields)) == Heard(PHONE, -66, 601)


def test_a_vendor_s_field_is_not_taken_for_a_signal():
    with pytest.raises(NoSignalError):
        decode_wifi(raw_radiotap([0xC0000000, 0x20], bytes(8)))


def test_frames_that_give_no_reading():
    assert decode_wifi(probe(header=radiotap(Flags="badFCS"))) is None
    for subtype in (11, 12, 13):  # RTS, CTS and ACK
        assert decode_wifi(bytes(radiotap() / Dot11(type=1, subtype=subtype, addr2=PHONE))) is None


CLIENT_CASES = [
    (probe(), True),
    (wifi(2, 0, PHONE, direction=1), True),
    (wifi(2, 12, PHONE, direction=0x51), True),  # a QoS null frame, protected and going to sleep
    (wifi(0, 8, MONITOR), True),
    (wifi(0, 8, ROUTER), False),
    (wifi(0, 5, MONITOR), False),
    (wifi(2, 0, ROUTER, direction=2), False),
    (wifi(2, 0, ROUTER, direction=3), False),
]


@pytest.mark.parametrize(("frame", "kept"), CLIENT_CASES, ids=range(len(CLIENT_CASES)))
def test_a_monitor_keeps_clients_frames_and_other_monitors_beacons(frame, kept):
    assert decode_wifi(frame)
    assert bool(decode_wifi(frame, ClientFilter())) == kept


@pytest.mark.parametrize("subtype", [8, 9, 10, 11], ids=["block ack request", "block ack", "PS-Poll", "RTS"])
@pytest.mark.parametrize(
    "taught_by", [None, wifi(0, 8, ROUTER), wifi(2, 0, MONITOR, direction=1)], ids=range(3)
)
def test_a_control_frame_counts_only_from_a_client_to_a_known_access_point(subtype, taught_by):
    clients, frame = ClientFilter([] if taught_by else [ROUTER]), control(subtype, PHONE, ROUTER)
    if taught_by:
        assert decode_wifi(frame, clients) is None
        decode_wifi(taught_by, clients)
    assert RadioTap(frame).addr2 == PHONE
    assert decode_wifi(frame, clients) == Heard(PHONE, -61, 6)
    assert decode_wifi(control(subtype, "a5" + PHONE[2:], ROUTER), clients).address == PHONE
    assert decode_wifi(control(subtype, ROUTER, PHONE), clients) is None
    assert decode_wifi(control(subtype, PHONE, ROUTER), ClientFilter([PHONE, ROUTER])) is None  # a mesh
    assert decode_wifi(frame) is None
    with pytest.raises(MalformedFrameError):
        decode_wifi(frame[:-3], clients)


@pytest.mark.skipif(sys.platform != "linux", reason="socket filters are Linux's")
def test_the_kernel_filter_chooses_as_the_decoder_does_and_passes_no_payload():
    from roomprint_agent.radios.wifi import kernel_filter

    sender, receiver = socket.socketpair(type=socket.SOCK_DGRAM)
    with sender, receiver:
        kernel_filter.attach(receiver, kernel_filter.CLIENT_HEADERS)
        receiver.setblocking(False)
        for header in (bytes(radiotap()), raw_radiotap([0x20], b"\xc0" + bytes(300))[: -len(PROBE_BODY)]):
            for source in (PHONE, MONITOR):
                for kind in range(0, 256, 4):
                    for direction in range(4):
                        mac = bytes.fromhex(source.replace(":", ""))
                        frame = header + bytes([kind, direction, *bytes(8)]) + mac + bytes(8) + b"private"
                        sender.send(frame)
                        passed = None
                        with suppress(BlockingIOError):
                            passed = receiver.recv(1000)
                        wanted = decode_wifi(frame, ClientFilter(["00:00:00:00:00:00"]))
                        kept = len(header) + (16 if kind in NAMED_CONTROL else 24)
                        assert passed == (wanted and frame[:kept])


@pytest.mark.parametrize("event", [legacy, extended])
@given(st.lists(st.tuples(addresses, st.booleans(), st.integers(-127, 20)), min_size=1, max_size=4))
def test_every_advertising_report_of_an_event_is_read(event, reports):
    built = event(*((*report, b"\x05\x09name") for report in reports))
    assert decode_ble(built) == [Heard(address, rssi, None, random) for address, random, rssi in reports]


@pytest.mark.parametrize("event", [legacy, extended])
@pytest.mark.parametrize(
    ("data", "identity"),
    [
        (frames.IBEACON_DATA, frames.IBEACON),
        (frames.EDDYSTONE_DATA, frames.EDDYSTONE),
        (frames.IBEACON_DATA[:-4], None),
        (frames.EDDYSTONE_DATA.replace(b"\xfe\x00", b"\xfe\x10"), None),  # a URL, not a UID
        (b"\x1c\x09" + frames.IBEACON_DATA[3:], None),  # inside a device's name
    ],
)
def test_beacon_identities(event, data, identity):
    assert decode_ble(event((PHONE, True, -70, data))) == [Heard(PHONE, -70, None, True, identity)]


def test_reports_without_a_level_or_a_sender_and_other_events_give_nothing():
    assert decode_ble(legacy((PHONE, False, 127, b""))) == []
    assert decode_ble(extended((PHONE, 0xFF, -60, b""))) == []
    assert decode_ble(bytes.fromhex("0e04010c2000")) == []


def test_every_truncation_is_malformed_or_still_right():
    frame, header_end = probe(), len(radiotap()) + 24
    for length in range(len(frame)):
        if length < header_end:
            with pytest.raises(MalformedFrameError):
                decode_wifi(frame[:length])
        else:
            assert decode_wifi(frame[:length]) == Heard(PHONE, -61, 6)
    for event in (legacy, extended):
        whole = event((PHONE, True, -70, frames.IBEACON_DATA), (ROUTER, False, -80, b"\x02\x01\x06"))
        for length in range(len(whole)):
            for cut in (whole[:length], whole[:1] + bytes([max(length - 2, 0)]) + whole[2:length]):
                with pytest.raises(MalformedFrameError):
                    decode_ble(cut)


SOUND = [
    probe(),
    legacy((PHONE, 1, -70, frames.IBEACON_DATA)),
    extended((PHONE, 1, -70, frames.EDDYSTONE_DATA)),
]


@given(
    st.sampled_from(SOUND), st.dictionaries(st.integers(0, 40), st.integers(0, 255)), st.binary(max_size=60)
)
def test_damage_raises_nothing_but_our_own_errors(sound, changes, noise):
    damaged = bytes(changes.get(at, byte) for at, byte in enumerate(sound))
    for data in (damaged, noise, sound[:4] + noise):
        with suppress(MalformedFrameError, NoSignalError):
            heard = decode_wifi(data)
            assert heard is None or len(heard.address) == 17
        with suppress(MalformedFrameError):
            assert all(len(heard.address) == 17 for heard in decode_ble(data))
