"""The packets of pcap, pcapng and btsnoop files: plain or gzipped, alone or joined end to end.

The formats are those of the IETF drafts opsawg-pcap and opsawg-pcapng, and of RFC 1761 for btsnoop. They are
read here because scapy's reader keeps the first pcapng section's clocks for all later sections.
"""

import gzip
import logging
import struct
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Final, NamedTuple

from roomprint_shared.errors import BadInputError

log = logging.getLogger(__name__)

# The pcap link types that btsnoop's packets are given.
H4, BTMON = 187, 254

# Enough of a file, or of a record, to tell whether another file begins there.
_HEAD_BYTES: Final = 8
# Wireshark's limit on a block. A longer record is damage, and must not be allocated.
_LONGEST_RECORD_BYTES: Final = 16 * 2**20

# By magic number and major version: the byte order, ticks per second, and a record's bytes after its time.
_PCAP: Final = {
    struct.pack(f"{order}IH", magic, 2): (order, ticks_per_s, f"{order}I{unused}x")
    for magic, ticks_per_s, unused in ((0xA1B2C3D4, 1e6, 4), (0xA1B23C4D, 1e9, 4), (0xA1B2CD34, 1e6, 12))
    for order in "<>"
}

_PCAPNG: Final = b"\n\r\r\n"
_PCAPNG_ORDER: Final = {struct.pack(f"{order}I", 0x1A2B3C4D): order for order in "<>"}
_INTERFACE_BLOCK, _OLD_PACKET_BLOCK, _SIMPLE_PACKET_BLOCK, _PACKET_BLOCK = 1, 2, 3, 6
_IF_TSRESOL, _IF_TSOFFSET = 9, 14

_BTSNOOP: Final = b"btsnoop\0"
_BTSNOOP_H4, _BTSNOOP_BTMON = 1002, 2001
# btsnoop counts microseconds from the year 0.
_BTSNOOP_EPOCH_US: Final = 0x00DCDDB30F2F8000

_SIGNATURES: Final = (*_PCAP, _PCAPNG, _BTSNOOP)


class NotACaptureError(BadInputError):
    """The file is of some other kind."""


class _DamageError(Exception):
    """Nothing after this point can be read."""


class Packet(NamedTuple):
    """One record: its time in Unix seconds, if it has one, its pcap link type, and its captured bytes."""

    time: float | None
    link_type: int
    data: bytes


class _Interface(NamedTuple):
    link_type: int
    ticks_per_s: int
    offset_s: int


_Read = Callable[[int], bytes]
# Yields the packets of one file or section, and returns the head of the next, which is empty at the end.
_Section = Generator[Packet, None, bytes]


def packets(path: Path) -> Iterator[Packet]:
    """Every packet, in file order. Damage ends the file with a logged warning."""
    with path.open("rb") as file:
        read = gzip.GzipFile(fileobj=file).read if file.peek(2).startswith(b"\x1f\x8b") else file.read
        head = b""
        try:
            head = read(_HEAD_BYTES)
            if not head.startswith(_SIGNATURES):
                raise NotACaptureError(f"{path.name} is not a pcap, pcapng or btsnoop capture")
            while head:
                if head == _BTSNOOP:
                    head = yield from _btsnoop(read, path.name)
                else:
                    head = yield from (_pcapng if head.startswith(_PCAPNG) else _pcap)(read, head)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            if not head:
                raise BadInputError(f"{path.name}: the gzip file is damaged or cut short: {error}") from error
            log.warning("%s: stopped where the gzip file is damaged or cut short (%s)", path.name, error)
        except (_DamageError, struct.error):
            log.warning("%s: stopped at a truncated or malformed record", path.name)


def _whole(read: _Read, size: int) -> bytes:
    if not 0 <= size <= _LONGEST_RECORD_BYTES or len(data := read(size)) < size:
        raise _DamageError
    return data


def _pcap(read: _Read, head: bytes) -> _Section:
    order, ticks_per_s, after_time = _PCAP[head[:6]]
    # The upper half of this field may hold the length of the frames' checksums.
    link_type = struct.unpack(f"{order}12xI", read(16))[0] & 0xFFFF
    stamp, lengths = struct.Struct(f"{order}II"), struct.Struct(after_time)
    while (head := read(_HEAD_BYTES)) and not head.startswith(_SIGNATURES):
        seconds, ticks = stamp.unpack(head)
        (length,) = lengths.unpack(read(lengths.size))
        yield Packet(seconds + ticks / ticks_per_s, link_type, _whole(read, length))
    return head


def _pcapng(read: _Read, head: bytes) -> _Section:
    """Each section has its own byte order, and numbers its own interfaces from 0."""
    if (order := _PCAPNG_ORDER.get(read(4))) is None:
        raise _DamageError
    block = struct.Struct(f"{order}II")
    fields = {
        _PACKET_BLOCK: struct.Struct(f"{order}4I4x"),
        _OLD_PACKET_BLOCK: struct.Struct(f"{order}H2x3I4x"),
    }
    _whole(read, block.unpack(head)[1] - block.size - 4)
    interfaces: list[_Interface] = []
    while (head := read(_HEAD_BYTES)) and not head.startswith(_SIGNATURES):
        kind, length = block.unpack(head)
        body = _whole(read, length - block.size)
        if not body.endswith(head[4:]):  # a block ends with its length again
            raise _DamageError
        if kind in fields:
            number, high, low, captured = fields[kind].unpack_from(body)
            start = fields[kind].size
            if number >= len(interfaces) or start + captured > len(body) - 4:
                raise _DamageError
            link_type, ticks_per_s, offset_s = interfaces[number]
            yield Packet(
                offset_s + (high << 32 | low) / ticks_per_s, link_type, body[start : start + captured]
            )
        elif kind == _SIMPLE_PACKET_BLOCK and interfaces:
            (sent,) = struct.unpack_from(f"{order}I", body)
            yield Packet(None, interfaces[0].link_type, body[4:-4][:sent])
        elif kind == _INTERFACE_BLOCK:
            interfaces.append(_interface(body[:-4], order))
    return head


def _interface(body: bytes, order: str) -> _Interface:
    (link_type,) = struct.unpack_from(f"{order}H", body)
    ticks_per_s, offset_s, at = 10**6, 0, 8
    while at < len(body):
        option, size = struct.unpack_from(f"{order}HH", body, at)
        if option == _IF_TSRESOL:
            (exponent,) = struct.unpack_from("B", body, at + 4)
            ticks_per_s = (2 if exponent & 0x80 else 10) ** (exponent & 0x7F)
        elif option == _IF_TSOFFSET:
            (offset_s,) = struct.unpack_from(f"{order}q", body, at + 4)
        at += 4 + size + -size % 4
    return _Interface(link_type, ticks_per_s, offset_s)


def _btsnoop(read: _Read, name: str) -> _Section:
    (datalink,) = struct.unpack(">4xI", read(8))
    if datalink not in (_BTSNOOP_H4, _BTSNOOP_BTMON):
        raise BadInputError(f"{name}: btsnoop link type {datalink} is not supported; 1002 and 2001 are")
    record = struct.Struct(">4xI4s4xq")
    while (head := read(_HEAD_BYTES)) and not head.startswith(_SIGNATURES):
        length, flags, stamp_us = record.unpack(head + read(record.size - _HEAD_BYTES))
        time, data = (stamp_us - _BTSNOOP_EPOCH_US) / 1e6, _whole(read, length)
        # btmon keeps in the flags the four bytes that its pcap link type puts before the packet.
        yield Packet(time, H4, data) if datalink == _BTSNOOP_H4 else Packet(time, BTMON, flags + data)
    return head
