"""Listening in monitor mode."""

import socket
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from random import uniform
from struct import Struct
from typing import Final

from typing_extensions import override

from roomprint_agent.frames.heard import Heard, MalformedFrameError, NoSignalError
from roomprint_agent.frames.levels import LevelCheck
from roomprint_agent.frames.wifi import ClientFilter, decode_wifi
from roomprint_agent.radios import sockets
from roomprint_agent.radios.base import RadioError, Task
from roomprint_agent.radios.linux import country_fix
from roomprint_agent.radios.wifi import hopping, kernel_filter
from roomprint_agent.radios.wifi.adapter import ADAPTER_FIX, WifiAdapter
from roomprint_agent.radios.wifi.iw import AccessPoint, busiest_channels, widest_channels
from roomprint_agent.radios.wifi.packets import packet_socket
from roomprint_agent.radios.wifi.widths import WidestTuner
from roomprint_shared.wire import Orders

_SOL_PACKET, _PACKET_STATISTICS = 263, 6
_SEEN_AND_DROPPED: Final = Struct("II")
# Access points change channel now and then, and looking for them costs ten seconds of listening.
_RESCAN_S: Final = 6 * 3600
# With less of its time on the agreed channel, a monitor's silence says little about a device.
_LEAST_SHARE: Final = 0.4


class FrameReader:
    """Decodes what the kernel's filter lets through to a socket."""

    def __init__(self, sock: socket.socket, access_points: Iterable[str] = ()) -> None:
        self.levels = LevelCheck()
        self._socket, self._clients = sock, ClientFilter(access_points)
        kernel_filter.attach(sock, kernel_filter.CLIENT_HEADERS)
        sockets.prepare(sock)

    def read(self) -> list[Heard]:
        """Decode the frames that are waiting, without blocking."""
        heard, without_level = [], 0
        for frame in sockets.waiting(self._socket):
            try:
                if one := decode_wifi(frame, self._clients):
                    heard.append(one)
            except MalformedFrameError:
                continue
            except NoSignalError:
                without_level += 1
        self.levels.add(heard, without_level)
        return heard


class WifiCapture(Task):
    """Listens in monitor mode, changing channel in step with the site's other monitors."""

    def __init__(
        self,
        adapter: WifiAdapter,
        usable: Collection[int],
        access_points: Sequence[AccessPoint],
        tuning: hopping.TuningTime,
    ) -> None:
        self._adapter, self._usable, self._tuning = adapter, usable, tuning
        self._nearby, self._widths = busiest_channels(access_points), widest_channels(access_points)
        self._hopper = hopping.Hopper(WidestTuner(adapter.tune).tune, usable, tuning)
        self.tune_s = tuning.seconds
        self.lifetime_s = _RESCAN_S * uniform(0.8, 1.2)  # so that a site's monitors do not pause together
        adapter.configure("monitor", up=True)
        with ExitStack() as opened:
            self._frames, self._all = (
                opened.enter_context(packet_socket(adapter.name)).ins for _ in range(2)
            )
            self._reader = FrameReader(self._frames, (each.address for each in access_points))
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
        if (tuned := self._hopper.channel) is None:
            heard = []  # from whichever channel the adapter woke on
        else:
            heard = [one if one.channel else one._replace(channel=tuned) for one in heard]
        self._hop(orders, server_time)
        return heard

    def _hop(self, orders: Orders, server_time: float) -> None:
        rota = hopping.rota(orders, self._nearby)
        self.channels = sorted({channel for channel in rota if channel in self._usable})
        self.expects_traffic = any(channel in self._nearby for channel in self.channels)
        try:
            self._hopper.follow(rota, orders.widths + self._widths, hopping.dwell_s(orders), server_time)
        except RadioError:
            self.check()
            raise
        self.tune_s = self._tuning.seconds

    @override
    def check(self) -> None:
        self._adapter.ensure_working(monitoring=True)
        self.pulse += _seen_and_dropped(self._all)[0]
        self.dropped += _seen_and_dropped(self._frames)[1]
        self.listening_share = self._hopper.listening_share
        too_slow = self.listening_share is not None and self.listening_share < _LEAST_SHARE
        self.trouble = self._trouble(too_slow)
        self.listening = bool(self.channels) and self._reader.levels.usable and not too_slow

    def _trouble(self, too_slow: bool) -> RadioError | None:
        name = self._adapter.name
        if not self.channels:
            return RadioError(
                f"{name} cannot listen on any of the site's channels",
                f"Choose channels in its bands, or {country_fix()}",
            )
        if problem := self._reader.levels.problem():
            return RadioError(f"{name} {problem}", f"Its driver is at fault. {ADAPTER_FIX}")
        if too_slow:
            return RadioError(
                f"{name} changes channel so slowly that it listens under {_LEAST_SHARE:.0%} of the time",
                "The server allows for this by itself. If it lasts, give the site only one Wi-Fi channel.",
            )
        return None

    @override
    def close(self) -> None:
        with suppress(OSError):
            self._sockets.close()


def _seen_and_dropped(sock: socket.socket) -> tuple[int, ...]:
    """The kernel's counts of packets seen and dropped since the last call."""
    return _SEEN_AND_DROPPED.unpack(sock.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, _SEEN_AND_DROPPED.size))
