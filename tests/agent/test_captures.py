import gzip
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import RadioTap
from scapy.utils import PcapNgWriter
from typer.testing import CliRunner

from roomprint_agent.captures import read_capture
from roomprint_agent.cli.app import app
from roomprint_shared.errors import BadInputError
from tests.agent.frames import PHONE, ROUTER, extended, legacy, probe, wifi

TIME = 1_700_000_000.25
REPORT = legacy((PHONE, False, -70, b""))


def pcap(link_type, packets, order="<", magic=0xA1B2C3D4, fraction=250_000):
    records = (
        struct.pack(f"{order}4I", int(TIME), fraction, len(each), len(each)) + each for each in packets
    )
    return struct.pack(f"{order}IHH4I", magic, 2, 4, 0, 0, 65535, link_type) + b"".join(records)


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
    ):
        assert read(content) == [(TIME, "ble", PHONE, -70)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pcap(1, [bytes(60)]), "link type 1 is not supported"),
        (pcap(105, [bytes(60)]), "no signal field"),
        (pcap(127, [probe(header=RadioTap())]), "no frame has a signal field"),
        (btsnoop(1003, []), "link type 1003 is not supported"),
        (b"time,monitor,device,rssi\n", "not a pcap"),
        (b"", "not a pcap"),
    ],
    ids=range(6),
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
    for content in (pcap(127, [probe()] * 2), btsnoop(1002, [b"\x04" + REPORT] * 2), pcapng):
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
