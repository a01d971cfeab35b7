"""The readings in a capture file, whichever link types its packets have."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Final, NamedTuple

from roomprint_agent.capture_files import BTMON, H4, packets
from roomprint_agent.frames import ppi
from roomprint_agent.frames.ble import decode_ble
from roomprint_agent.frames.ble_sniffers import decode_le_with_header, decode_nordic
from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.wifi import ClientFilter, FrameFilter, any_sender, decode_wifi
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Radio

log = logging.getLogger(__name__)

# pcap link types (https://www.tcpdump.org/linktypes.html).
_BARE_WIFI, _RADIOTAP, _PPI = 105, 127, 192
_H4_WITH_DIRECTION, _BARE_LE, _LE_WITH_HEADER, _NORDIC = 201, 251, 256, 272
# A private type, which the nRF Sniffer wrote until it was given its own.
_OLD_NORDIC: Final = 157
_WITHOUT_SIGNAL: Final = {
    _BARE_WIFI: "(bare 802.11) has no signal field; capture with radiotap headers",
    _BARE_LE: "(bare Bluetooth LE) has no signal field; have the sniffer write link type 256",
}
_UNSUPPORTED: Final = (
    "is not supported; capture Wi-Fi in monitor mode (radiotap or PPI), Bluetooth HCI (187, 201, 254 or "
    "btsnoop), or with a Bluetooth LE sniffer (256 or 272)"
)
_MALFORMED, _NO_SIGNAL = "truncated or malformed", "without a signal field"

_Decoder = Callable[[bytes], Sequence[Heard | None]]


class Captured(NamedTuple):
    """One reading of a capture, at its time in Unix seconds."""

    time: float
    radio: Radio
    heard: Heard


def read_capture(path: Path, *, clients_only: bool = False) -> Iterator[Captured]:
    """Every usable frame or advertising report, in file order. What was skipped is logged at the end."""
    decoders = _decoders(ClientFilter() if clients_only else any_sender)
    skipped: Counter[str] = Counter()
    link_types: set[int] = set()
    usable = untimed = 0
    for time, link_type, data in packets(path):
        try:
            if link_type == _PPI and (inner := ppi.link_type(data)) != _BARE_WIFI:
                link_type, data = inner, ppi.payload(data)
            link_types.add(link_type)
            if link_type in decoders:
                radio, decode = decoders[link_type]
                for heard in filter(None, decode(data)):
                    usable += 1
                    untimed += time is None
                    yield Captured(time or 0.0, radio, heard)
        except MalformedFrameError:
            skipped[_MALFORMED] += 1
        except NoSignalError:
            skipped[_NO_SIGNAL] += 1
    unsupported = sorted(link_types - decoders.keys())
    if unsupported and len(unsupported) == len(link_types):
        reason = _WITHOUT_SIGNAL.get(unsupported[0], _UNSUPPORTED)
        raise BadInputError(f"{path.name}: link type {unsupported[0]} {reason}")
    if not usable and skipped[_NO_SIGNAL]:
        raise BadInputError(
            f"{path.name}: no frame has a signal field in dBm. A radio's own frames have none; "
            "capture others' frames, with an adapter that reports their level"
        )
    for link_type in unsupported:
        log.warning("%s: skipped the frames of link type %d, which is not supported", path.name, link_type)
    for reason, count in (+skipped).items():
        log.warning("%s: skipped %d frame(s) %s", path.name, count, reason)
    if untimed:
        log.warning("%s: %d frame(s) were saved without a time, and are given the time 0", path.name, untimed)


def _decoders(keep: FrameFilter) -> dict[int, tuple[Radio, _Decoder]]:
    return {
        _RADIOTAP: ("wifi", lambda data: [decode_wifi(data, keep)]),
        _PPI: ("wifi", lambda data: [ppi.decode_ppi(data, keep)]),
        H4: ("ble", partial(_hci_event, 0, b"\x04")),
        _H4_WITH_DIRECTION: ("ble", partial(_hci_event, 4, b"\x04")),
        BTMON: ("ble", partial(_hci_event, 2, b"\x00\x03")),
        _LE_WITH_HEADER: ("ble", lambda data: [decode_le_with_header(data)]),
        _NORDIC: ("ble", lambda data: [decode_nordic(data)]),
        _OLD_NORDIC: ("ble", lambda data: [decode_nordic(data)]),
    }


def _hci_event(at: int, mark: bytes, data: bytes) -> list[Heard]:
    """The reports in an HCI packet, if it has at this offset the mark that precedes an event."""
    if len(data) < at + len(mark):
        raise MalformedFrameError("the packet is cut short")
    return decode_ble(data[at + len(mark) :]) if data.startswith(mark, at) else []
