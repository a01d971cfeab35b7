import gzip
import struct
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import RadioTap
from scapy.utils import PcapNgWriter
from typer.testing import CliRunner

from roomprint_agent.captures import read_capture
from roomprint_agent.cli.app import app
from roomprint_shared.errors import BadInputError
from tests.agent.frames import PHONE, ROUTER, advert, extended, legacy, nordic, ppi, probe, sniffed, wifi

TIME = 1_700_000_000.25
REPORT = legacy((PHONE, False, -70, b""))


def pcap(link_type, packets, order="<", magic=0xA1B2C3D4, fraction=250_000):
    records = (
        struct.pack(f"{order}4I", int(TIME), fraction, len(each), len(each)) + each for each in packets
    )
    return struct.pack(f"{order}IHH4I", magic, 2, 4, 0, 0, 65535, link_type) + b"".join(records)


def block(kind, body, order):
    body += bytes(-len(body) % 4)
    return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)


def section(link_type, packet, order="<", resolution=6, offset_s=0):
    """A pcapng section, whose packet is on the second of its interfaces."""
    options = struct.pack(f"{order}HH5s3xHHB3xHHq4x", 2, 5, b"wlan1", 9, 1, resolution, 14, 8, offset_s)
    ticks = int(Fraction(TIME - offset_s) * (2 if resolution & 0x80 else 10) ** (resolution & 0x7F))
    about = struct.pack(f"{order}5I", 1, *divmod(ticks, 2**32), len(packet), len(packet))
    blocks = [
        (0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)),
        (1, struct.pack(f"{order}H6x", 1)),
        (1, struct.pack(f"{order}H6x", link_type) + options),
        (5, bytes(12)),  # statistics
        (6, about + packet),
    ]
    return b"".join(block(kind, body, order) for kind, body in blocks)


def btsnoop(datalink, packets, flags=3):
    stamp = 0x00DCDDB30F2F8000 + int(TIME * 1e6)
    records = (struct.pack(">4Iq", len(each), len(each), flags, 0, stamp) + each for each in packets)
    return b"btsnoop\0" + struct.pack(">II", 1, datalink) + b"".join(records)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("captures") / "capture"

    def read(content):
        path.write_bytes(content)
        return [(time, radio, heard.address, heard.rssi) for time, radio, heard in read_capture(path)]

    return read


@pytest.fixture(scope="module")
def pcapng(tmp_path_factory):
    path = tmp_path_factory.mktemp("pcapng") / "capture"
    packet = RadioTap(probe())
    packet.time = TIME
    with PcapNgWriter(str(path)) as writer:
        writer.write(packet)
    return path.read_bytes()


def test_wifi_in_each_kind_of_file(read, pcapng):
    nanoseconds = pcap(127, [probe()], magic=0xA1B23C4D, fraction=250_000_000)
    plain = pcap(127, [probe()])
    for content in (plain, pcap(127, [probe()], ">"), nanoseconds, gzip.compress(plain), pcapng):
        assert read(content) == [(TIME, "wifi", PHONE, -61)]


def test_bluetooth_in_each_kind_of_file(read):
    command = b"\x01\x0c\x20\x02\x01\x00"
    for content in (
        btsnoop(1002, [command, b"\x04" + REPORT]),
        btsnoop(2001, [extended((PHONE, False, -70, b""))], flags=0x10003),
        pcap(187, [b"\x04" + REPORT]),
        pcap(201, [bytes(4) + command, b"\0\0\0\1\x04" + REPORT]),
        pcap(254, [b"\0\0\0\3" + REPORT]),
        pcap(256, [sniffed(advert(PHONE))]),
        pcap(272, [nordic(advert(PHONE))]),
        pcap(157, [nordic(advert(PHONE), version=1)]),
    ):
        assert read(content) == read(gzip.compress(content)) == [(TIME, "ble", PHONE, -70)]


def test_ppi_holds_bare_frames_or_another_link_type(read):
    assert read(pcap(192, [ppi(), ppi(probe(), link_type=127)])) == [(TIME, "wifi", PHONE, -61)] * 2


SECTIONS = st.builds(
    section,
    st.just(127),
    st.just(probe()),
    st.sampled_from("<>"),
    st.sampled_from([3, 6, 9, 0x80 | 10]),
    st.sampled_from([0, -3_600, 1_600_000_000]),
)
BLUETOOTH = [section(187, b"\x04" + REPORT), pcap(187, [b"\x04" + REPORT]), btsnoop(1002, [b"\x04" + REPORT])]


@given(st.lists(SECTIONS | st.sampled_from(BLUETOOTH), min_size=2, max_size=4))
def test_joined_files_each_keep_their_own_clock_and_link_type(read, files):
    expected = [
        (TIME, "ble", PHONE, -70) if each in BLUETOOTH else (TIME, "wifi", PHONE, -61) for each in files
    ]
    assert read(b"".join(files)) == read(b"".join(map(gzip.compress, files))) == expected


def test_a_packet_saved_without_a_time_is_reported(read, pcapng, caplog):
    simple = block(3, struct.pack("<I", len(probe())) + probe(), "<")
    assert read(pcapng + simple)[1] == (0, "wifi", PHONE, -61)
    assert "1 frame(s) were saved without a time" in caplog.text


def test_a_file_that_ends_inside_a_record_says_so(read, caplog):
    assert len(read(pcap(127, [probe()] * 2)[:-3])) == 1
    assert "stopped at a truncated" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pcap(1, [bytes(60)]), "link type 1 is not supported"),
        (pcap(105, [bytes(60)]), "no signal field"),
        (pcap(127, [probe(header=RadioTap())]), "no frame has a signal field"),
        (pcap(251, [advert(PHONE)]), "have the sniffer write link type 256"),
        (pcap(192, [ppi(link_type=147)]), "link type 147 is not supported"),
        (gzip.compress(pcap(127, []))[:11], "gzip file is damaged"),
        (btsnoop(1003, []), "link type 1003 is not supported"),
        (b"time,monitor,device,rssi\n", "not a pcap"),
        (b"", "not a pcap"),
    ],
    ids=range(9),
)
def test_a_file_that_can_give_nothing_says_why(read, content, cause):
    with pytest.raises(BadInputError, match=cause):
        read(content)


def test_bad_frames_are_counted_and_skipped(read, caplog):
    packets = [probe()[:30], probe(), b"\xff" * 50, probe(header=RadioTap())]
    assert len(read(pcap(127, packets))) == 1
    assert "2 frame(s) truncated or malformed" in caplog.text
    assert "1 frame(s) without a signal field" in caplog.text


def test_a_file_cut_anywhere_gives_what_came_before(read, pcapng):
    plain = pcap(127, [probe()] * 2)
    for content in (plain, gzip.compress(plain), btsnoop(1002, [b"\x04" + REPORT] * 2), pcapng * 2):
        whole = read(content)
        for length in range(len(content)):
            with suppress(BadInputError):
                found = read(content[:length])
                assert found == whole[: len(found)]


@given(st.data())
def test_a_damaged_file_is_read_or_refused(read, pcapng, data):
    plain = pcap(127, [probe()] * 2)
    content = data.draw(
        st.sampled_from([plain, gzip.compress(plain, mtime=0), btsnoop(1002, [b"\x04" + REPORT]), pcapng])
    )
    changes = data.draw(st.dictionaries(st.integers(4, len(content) - 1), st.integers(0, 255), max_size=4))
    with suppress(BadInputError):
        assert len(read(bytes(changes.get(at, byte) for at, byte in enumerate(content)))) <= 2


def test_decode_prints_every_usable_frame_in_file_order(tmp_path):
    (tmp_path / "air.pcap").write_bytes(pcap(127, [wifi(0, 8, ROUTER), probe()]))
    printed = CliRunner().invoke(app, ["decode", str(tmp_path / "air.pcap")]).stdout
    rows = [f"1700000000.250000,wifi,{address},-61" for address in (ROUTER, PHONE)]
    assert printed.splitlines() == ["time,radio,address,rssi", *rows]
