"""Listening in monitor mode."""

import socket
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from random import uniform
from struct import Struct
from typing import Final

from typing_extensions import override

from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.wifi import decode_wifi
from roomprint_agent.radios import sockets
from roomprint_agent.radios.base import RadioError, Task
from roomprint_agent.radios.wifi import hopping, kernel_filter
from roomprint_agent.radios.wifi.adapter import ADAPTER_FIX, WifiAdapter
from roomprint_agent.radios.wifi.packets import packet_socket
from roomprint_shared.wire import Orders

_SOL_PACKET, _PACKET_STATISTICS = 263, 6
_SEEN_AND_DROPPED: Final = Struct("II")
# Access points change channel now and then, and looking for them costs ten seconds of listening.
_RESCAN_S: Final = 6 * 3600
# A pinned channel is set again this often, in case another program has moved the adapter.
_RETUNE_S: Final = 30
# One frame without a level can be our own; this many, and none with one, is the driver's fault.
_LEVELLESS_FRAMES: Final = 20


class FrameReader:
    """Decodes what the kernel's filter lets through to a socket."""

    def __init__(self, sock: socket.socket) -> None:
        self.malformed = 0
        # Frames without a level since the last that had one.
        self.levelless = 0
        self._socket = sock
        kernel_filter.attach(sock, kernel_filter.CLIENT_HEADERS)
        sockets.prepare(sock)

    def read(self) -> list[Heard]:
        """Decode the frames that are waiting, without blocking, and count those that give no reading."""
        heard = []
        for frame in sockets.waiting(self._socket):
            try:
                if one := decode_wifi(frame, clients_only=True):
                    heard.append(one)
            except MalformedFrameError:
                self.malformed += 1
            except NoSignalError:
                self.levelless += 1
        if heard:
            self.levelless = 0
        return heard


class WifiCapture(Task):
    """Listens in monitor mode, changing channel in step with the site's other monitors."""

    def __init__(self, adapter: WifiAdapter, usable: Collection[int], nearby: Sequence[int]) -> None:
        self._adapter, self._usable, self._nearby = adapter, usable, nearby
        self._tuned: tuple[int, float] | None = None
        self.lifetime_s = _RESCAN_S * uniform(0.8, 1.2)  # so that a site's monitors do not pause together
        adapter.configure("monitor", up=True)
        with ExitStack() as opened:
            self._frames, self._all = (
                opened.enter_context(packet_socket(adapter.name)).ins for _ in range(2)
            )
            self._reader = FrameReader(self._frames)
            # This one is never read. The kernel counts what it was offered, access points' beacons included.
            kernel_filter.attach(self._all, kernel_filter.FIRST_BYTE)
            self._all.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)
            self._sockets = opened.pop_all()

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        try:
            heard = self._reader.read()
        except OSError:
            self.check()  # raises a RadioError that names the cause
            raise
        if self._tuned is None:
            heard = []  # from whichever channel the adapter woke on
        else:
            heard = [one if one.channel else one._replace(channel=self._tuned[0]) for one in heard]
        self._hop(orders, server_time)
        return heard

    def _hop(self, orders: Orders, server_time: float) -> None:
        rota = hopping.rota(orders, self._nearby)
        self.channels = sorted({channel for channel in rota if channel in self._usable})
        self.expects_traffic = any(channel in self._nearby for channel in self.channels)
        channel = hopping.channel_now(rota, hopping.dwell_s(orders), server_time, self._usable)
        if channel is None:
            self._tuned = None
        elif (channel, server_time // _RETUNE_S) != self._tuned:
            try:
                self._adapter.tune(channel)
            except RadioError:
                self.check()
                raise
            self._tuned = (channel, server_time // _RETUNE_S)

    @override
    def check(self) -> None:
        self._adapter.ensure_working(monitoring=True)
        self.pulse += _seen_and_dropped(self._all)[0]
        self.dropped += _seen_and_dropped(self._frames)[1]
        self.trouble = None
        if not self.channels:
            self.trouble = RadioError(
                f"{self._adapter.name} cannot listen on any of the site's channels",
                "Choose channels in its bands, or set the country with `iw reg set`.",
            )
        elif self._reader.levelless >= _LEVELLESS_FRAMES:
            self.trouble = RadioError(
                f"{self._adapter.name} gives frames without a signal level", ADAPTER_FIX
            )
        self.listening = self.trouble is None

    @override
    def close(self) -> None:
        with suppress(OSError):
            self._sockets.close()


def _seen_and_dropped(sock: socket.socket) -> tuple[int, ...]:
    """The kernel's counts of packets seen and dropped since the last call."""
    return _SEEN_AND_DROPPED.unpack(sock.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, _SEEN_AND_DROPPED.size))
