"""Passive scanning by raw HCI, with the duplicate filter off, so that every advertisement gives a reading.

Commands are from the Core Specification 5.4, vol. 4, E, 7.8.
"""

import select
import time
from collections import deque
from contextlib import suppress
from struct import pack
from typing import Final, Literal

from typing_extensions import override

from roomprint_agent.frames.ble import LE_META_EVENT, decode_ble, reports_in
from roomprint_agent.frames.heard import Heard, MalformedFrameError
from roomprint_agent.frames.levels import LevelCheck
from roomprint_agent.radios import sockets
from roomprint_agent.radios.base import HungError, RadioError, Task
from roomprint_agent.radios.ble.adapter import BleAdapter
from roomprint_shared.wire import Orders

_SOL_HCI, _HCI_FILTER = 0, 2
_COMMAND_PACKET, _EVENT_PACKET = 1, 4
_COMMAND_COMPLETE, _COMMAND_STATUS = 0x0E, 0x0F
_RESET, _READ_COMMANDS = 0x0C03, 0x1002
_SET_SCAN, _ENABLE_SCAN, _SET_EXTENDED_SCAN, _ENABLE_EXTENDED_SCAN = 0x200B, 0x200C, 0x2041, 0x2042
_EXTENDED_SCAN_OCTET, _EXTENDED_SCAN_BITS = 37, 0x60
_PASSIVE, _PUBLIC_ADDRESS, _ACCEPT_ALL, _PHY_1M = 0, 0, 0, 1
# In units of 0.625 ms. The window equals the interval: it always listens, and changes channel every 60 ms.
_WINDOW: Final = 96
# Controllers answer in milliseconds, and the kernel gives up on a command after two seconds.
_COMMAND_TIMEOUT_S: Final = 3
# Silence counts as a fault only after this many devices were heard in most of the last checks.
_CROWD_DEVICES, _CROWD_CHECKS = 3, 5
# Checks come each second, and tags advertise at least every ten.
_SILENT_CHECKS: Final = 10

ScanKind = Literal["extended", "legacy"]


class HciCapture(Task):
    """A passive scan that talks to the controller directly. Needs CAP_NET_RAW.

    Some controllers claim extended scanning, and then refuse it or report nothing (Linux's
    HCI_QUIRK_BROKEN_EXT_SCAN). So until one kind of scan has given a report, the two take turns.
    """

    def __init__(self, adapter: BleAdapter, proven: ScanKind | None = None) -> None:
        """`proven` is the kind of scan that has given reports on this adapter before."""
        self.proven = proven
        self._adapter = adapter
        self._checks = 0
        self._levels = LevelCheck()
        self._senders: set[str] = set()
        self._crowds: deque[int] = deque(maxlen=_CROWD_CHECKS)
        self._socket = adapter.open()
        try:
            events = 1 << _COMMAND_COMPLETE | 1 << _COMMAND_STATUS | 1 << LE_META_EVENT
            self._socket.setsockopt(_SOL_HCI, _HCI_FILTER, pack("<IQH2x", 1 << _EVENT_PACKET, events, 0))
            sockets.prepare(self._socket)
            self._start()
        except BaseException:
            self._socket.close()
            raise

    def _start(self) -> None:
        supported = self._command(_READ_COMMANDS)[1:].ljust(64, b"\0")
        has_extended = supported[_EXTENDED_SCAN_OCTET] & _EXTENDED_SCAN_BITS == _EXTENDED_SCAN_BITS
        # A sound controller that has extended commands refuses legacy ones, so extended comes first.
        self._kinds: list[ScanKind] = ["extended", "legacy"] if has_extended else ["legacy"]
        self._kinds.sort(key=lambda kind: kind != self.proven)
        self._scan()

    def _scan(self) -> None:
        """Start the first kind of scan that the controller accepts, and give up those that it does not."""
        while len(self._kinds) > 1:
            with suppress(RadioError):  # refused, or not answered
                self._scan_by_first_kind()
                return
            del self._kinds[0]
        self._scan_by_first_kind()

    def _scan_by_first_kind(self) -> None:
        if self._kinds[0] == "extended":
            opcode = _SET_EXTENDED_SCAN
            settings = pack("<BBBBHH", _PUBLIC_ADDRESS, _ACCEPT_ALL, _PHY_1M, _PASSIVE, _WINDOW, _WINDOW)
        else:
            opcode = _SET_SCAN
            settings = pack("<BHHBB", _PASSIVE, _WINDOW, _WINDOW, _PUBLIC_ADDRESS, _ACCEPT_ALL)
        self._enable(False)  # settings cannot change during a scan; if there is none, this may be refused
        if status := self._command(opcode, settings)[0] or self._enable(True):
            raise RadioError(
                f"{self._adapter.name} refused to scan (HCI status {status:#04x})",
                "Stop other programs that scan on it, and check that it has Bluetooth 4.0 or later.",
            )

    def _enable(self, on: bool) -> int:
        """The zeros turn off the duplicate filter and the time limit."""
        if self._kinds[0] == "extended":
            return self._command(_ENABLE_EXTENDED_SCAN, pack("B5x", on))[0]
        return self._command(_ENABLE_SCAN, pack("Bx", on))[0]

    def _command(self, opcode: int, parameters: bytes = b"") -> bytes:
        """The controller's answer, which begins with its status."""
        self._socket.send(pack("<BHB", _COMMAND_PACKET, opcode, len(parameters)) + parameters)
        deadline = time.monotonic() + _COMMAND_TIMEOUT_S
        while (left_s := deadline - time.monotonic()) > 0 and select.select([self._socket], [], [], left_s)[
            0
        ]:
            for packet in sockets.waiting(self._socket):
                if _completed(packet) == opcode and len(packet) > 6:
                    return packet[6:]
                if packet[1] == _COMMAND_STATUS and packet[5:7] == pack("<H", opcode) and packet[3]:
                    return packet[3:4]
        raise HungError(f"{self._adapter.name} does not answer")

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        heard: list[Heard] = []
        reports = 0
        try:
            for packet in sockets.waiting(self._socket):
                if _completed(packet) in (_RESET, _ENABLE_SCAN, _ENABLE_EXTENDED_SCAN):
                    self._adapter.ensure_working()
                    raise RadioError(
                        f"another program changed the scan on {self._adapter.name}",
                        "If this repeats, give the monitor an adapter of its own.",
                    )
                with suppress(MalformedFrameError):
                    heard += decode_ble(packet[1:])
                    reports += reports_in(packet[1:])
        except BrokenPipeError as error:
            raise RadioError(f"{self._adapter.name} was unplugged") from error
        if reports:
            self.proven = self._kinds[0]
        self.pulse += reports
        self._levels.add(heard, without_level=reports - len(heard))
        self._senders.update(one.address for one in heard)
        return heard

    @override
    def check(self) -> None:
        self._adapter.ensure_working()
        self._checks += 1
        if not self.proven and len(self._kinds) > 1 and self._checks % _SILENT_CHECKS == 0:
            self._enable(False)
            self._kinds.reverse()
            self._scan()
        problem = self._levels.problem()
        self.trouble = (
            RadioError(f"{self._adapter.name} {problem}", "Use another adapter.") if problem else None
        )
        self.listening = self._levels.usable
        if self._senders:
            self._crowds.append(len(self._senders))
            self._senders.clear()
            self.expects_traffic = sum(crowd >= _CROWD_DEVICES for crowd in self._crowds) > _CROWD_CHECKS / 2

    @override
    def close(self) -> None:
        with self._socket, suppress(OSError, RadioError):
            self._enable(False)


def _completed(packet: bytes) -> int | None:
    """The opcode of the command that this event answers, whoever sent it."""
    return int.from_bytes(packet[4:6], "little") if packet[1] == _COMMAND_COMPLETE else None
