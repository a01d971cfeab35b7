"""Capture files: pcap and pcapng, plain or gzipped, through scapy, and btsnoop."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from struct import Struct
from typing import Any, BinaryIO, Final, NamedTuple

from roomprint_agent.frames.ble import decode_ble
from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.wifi import decode_wifi
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Radio

log = logging.getLogger(__name__)

# pcap link types (https://www.tcpdump.org/linktypes.html).
_BARE_WIFI, _RADIOTAP, _H4, _H4_WITH_DIRECTION, _BTMON = 105, 127, 187, 201, 254
# What precedes an HCI event under each Bluetooth link type, and where.
_EVENT_MARK: Final = {_H4: (0, b"\x04"), _H4_WITH_DIRECTION: (4, b"\x04"), _BTMON: (2, b"\x00\x03")}

_BTSNOOP_MAGIC: Final = b"btsnoop\0"
_BTSNOOP_H4, _BTSNOOP_BTMON = 1002, 2001
_BTSNOOP_RECORD: Final = Struct(">4xI4s4xq")
# btsnoop counts microseconds from the year 0.
_BTSNOOP_EPOCH_US: Final = 0x00DCDDB30F2F8000
# An HCI packet's length field has 16 bits, so a longer record is damage.
_LONGEST_RECORD_BYTES: Final = 2**17


class NotACaptureError(BadInputError):
    """The file is of some other kind."""


class Captured(NamedTuple):
    """One reading of a capture, at its time in Unix seconds."""

    time: float
    radio: Radio
    heard: Heard


class _Packet(NamedTuple):
    time: float
    link_type: int
    data: bytes


def read_capture(path: Path, *, clients_only: bool = False) -> Iterator[Captured]:
    """Every usable frame or advertising report, in file order. What was skipped is logged at the end."""
    skipped: Counter[str] = Counter()
    link_types: set[int] = set()
    usable = 0
    for time, link_type, data in _packets(path):
        link_types.add(link_type)
        try:
            for radio, heard in _decode(link_type, data, clients_only):
                usable += 1
                yield Captured(time, radio, heard)
        except MalformedFrameError:
            skipped["truncated or malformed"] += 1
        except NoSignalError:
            skipped["without a signal field"] += 1
    unsupported = link_types - {_RADIOTAP, *_EVENT_MARK}
    if unsupported and unsupported == link_types:
        raise BadInputError(f"{path.name}: {_unsupported(min(unsupported))}")
    if not usable and skipped["without a signal field"]:
        raise BadInputError(
            f"{path.name}: no frame has a signal field in dBm. A radio's own frames have none; "
            "capture others' frames, with an adapter that reports their level"
        )
    for link_type in sorted(unsupported):
        log.warning("%s: skipped the frames of link type %d, which is not supported", path.name, link_type)
    for reason, count in (+skipped).items():
        log.warning("%s: skipped %d frame(s) %s", path.name, count, reason)


def _unsupported(link_type: int) -> str:
    if link_type == _BARE_WIFI:
        return "link type 105 (bare 802.11) has no signal field; capture with radiotap headers"
    return (
        f"link type {link_type} is not supported; capture Wi-Fi in monitor mode (radiotap, 127) "
        "or Bluetooth HCI (187, 201, 254 or btsnoop)"
    )


def _decode(link_type: int, data: bytes, clients_only: bool) -> list[tuple[Radio, Heard]]:
    if link_type == _RADIOTAP:
        heard = decode_wifi(data, clients_only=clients_only)
        return [("wifi", heard)] if heard else []
    if link_type in _EVENT_MARK:
        at, mark = _EVENT_MARK[link_type]
        if len(data) < at + len(mark):
            raise MalformedFrameError("the packet is cut short")
        if data.startswith(mark, at):
            return [("ble", heard) for heard in decode_ble(data[at + len(mark) :])]
    return []


def _packets(path: Path) -> Iterator[_Packet]:
    with path.open("rb") as file:
        is_btsnoop = file.peek(len(_BTSNOOP_MAGIC)).startswith(_BTSNOOP_MAGIC)
        yield from _btsnoop_packets(file, path.name) if is_btsnoop else _pcap_packets(file, path.name)


def _pcap_packets(file: BinaryIO, name: str) -> Iterator[_Packet]:
    from scapy.error import Scapy_Exception
    from scapy.utils import RawPcapNgReader, RawPcapReader

    try:
        reader: Any = RawPcapReader(file)  # type: ignore[arg-type]  # its metaclass takes open files too
    except Scapy_Exception as error:
        raise NotACaptureError(f"{name} is not a pcap, pcapng or btsnoop capture") from error
    try:
        for data, about in reader:
            if isinstance(reader, RawPcapNgReader):
                ticks = (about.tshigh or 0) << 32 | (about.tslow or 0)
                yield _Packet(ticks / about.tsresol, about.linktype, data)
            else:
                # The upper half of this field may hold the length of the frames' checksums.
                link_type = reader.linktype & 0xFFFF
                yield _Packet(about.sec + about.usec / (1e9 if reader.nano else 1e6), link_type, data)
    except Scapy_Exception as error:
        log.warning("%s: stopped at damage in the file (%s)", name, error)


def _btsnoop_packets(file: BinaryIO, name: str) -> Iterator[_Packet]:
    datalink = int.from_bytes(file.read(16)[12:])
    if datalink not in (_BTSNOOP_H4, _BTSNOOP_BTMON):
        raise BadInputError(f"{name}: btsnoop link type {datalink} is not supported; 1002 and 2001 are")
    while record := file.read(_BTSNOOP_RECORD.size):
        length, flags, stamp_us = _BTSNOOP_RECORD.unpack(record.ljust(_BTSNOOP_RECORD.size))
        if len(record) < _BTSNOOP_RECORD.size or length > _LONGEST_RECORD_BYTES:
            log.warning("%s: stopped at a truncated or malformed record", name)
            return
        time, data = (stamp_us - _BTSNOOP_EPOCH_US) / 1e6, file.read(length)
        # btmon keeps in the flags the four bytes that its pcap link type puts before the packet.
        yield _Packet(time, _H4, data) if datalink == _BTSNOOP_H4 else _Packet(time, _BTMON, flags + data)
