from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint_agent.frames.ble_sniffers import decode_le_with_header, decode_nordic
from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.ppi import decode_ppi
from roomprint_agent.frames.wifi import ClientFilter
from tests.agent.frames import IBEACON, IBEACON_DATA, PHONE, ROUTER, advert, nordic, ppi, sniffed, wifi

UNCHECKED, CODED = 0x0013, 0x8000
PACKETS = [
    (decode_ppi, ppi()),
    (decode_le_with_header, sniffed(advert(PHONE, IBEACON_DATA), flags=UNCHECKED)),
    (decode_le_with_header, sniffed(advert(PHONE, IBEACON_DATA, kind=7))),
    (decode_nordic, nordic(advert(PHONE, IBEACON_DATA))),
]


@given(
    address=st.binary(min_size=6, max_size=6).map(lambda raw: raw.hex(":")),
    rssi=st.integers(-120, -1),
    kind=st.sampled_from([0, 2, 4, 6, 7]),
    random=st.booleans(),
    coded=st.booleans(),
    version=st.integers(1, 3),
)
def test_both_sniffers_give_the_advertiser(address, rssi, kind, random, coded, version):
    packet = advert(address, IBEACON_DATA, kind, random, coded)
    expected = Heard(address, rssi, None, random, IBEACON)
    assert decode_le_with_header(sniffed(packet, rssi, UNCHECKED | CODED * coded)) == expected
    assert decode_nordic(nordic(packet, rssi, 1 | 0x20 * coded, version)) == expected


def test_only_an_advertisers_own_packets_give_a_reading():
    scan_request, connection_request = (advert(PHONE, bytes(size), kind) for size, kind in ((6, 3), (28, 5)))
    in_a_connection = b"\x11\x22\x33\x44" + advert(PHONE)[4:]
    for packet in (scan_request, connection_request, in_a_connection, advert(None, b"data", kind=7)):
        assert decode_le_with_header(sniffed(packet)) is decode_nordic(nordic(packet)) is None
    assert decode_nordic(nordic(advert(PHONE), kind=0x0E)) is None
    assert decode_nordic(nordic(advert(PHONE, bytes(6), kind=1))).address == PHONE


def test_a_corrupted_advertisement_makes_up_no_device():
    packet = advert(PHONE)
    assert decode_le_with_header(sniffed(packet, flags=0x0413)) is None
    assert decode_nordic(nordic(packet, flags=0)) is None
    assert decode_le_with_header(sniffed(packet[:6] + b"\x00" + packet[7:], flags=UNCHECKED)) is None
    for no_crc in (b"", bytes(3)):
        assert decode_le_with_header(sniffed(packet[:-3] + no_crc, flags=UNCHECKED)).address == PHONE


def test_a_level_that_is_marked_unknown_is_not_used():
    with pytest.raises(NoSignalError):
        decode_le_with_header(sniffed(advert(PHONE), flags=0x0C11))
    with pytest.raises(NoSignalError):
        decode_ppi(ppi(rssi=-128))


def test_ppi_gives_what_radiotap_would():
    assert decode_ppi(ppi()) == decode_ppi(ppi(aligned=True)) == Heard(PHONE, -61, 6)
    assert decode_ppi(ppi(flags=0x04)) is decode_ppi(ppi(flags=0x08)) is None
    beacon = wifi(0, 8, ROUTER)
    beacon = ppi(beacon[beacon[2] :])
    assert decode_ppi(beacon).address == ROUTER
    assert decode_ppi(beacon, ClientFilter()) is None


@pytest.mark.parametrize(("decode", "packet"), PACKETS, ids=range(len(PACKETS)))
def test_every_truncation_is_malformed_or_gives_the_whole_reading(decode, packet):
    for length in range(len(packet)):
        with suppress(MalformedFrameError):
            assert decode(packet[:length]) == decode(packet)


@given(st.sampled_from(PACKETS), st.dictionaries(st.integers(0, 40), st.integers(0, 255)), st.integers(0, 90))
def test_any_damage_gives_a_reading_or_a_named_error(case, changes, length):
    decode, packet = case
    with suppress(MalformedFrameError, NoSignalError):
        heard = decode(bytes(changes.get(at, byte) for at, byte in enumerate(packet[:length])))
        assert heard is None or len(heard.address) == 17
