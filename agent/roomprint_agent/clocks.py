"""Relates an agent's uptime to the server's clock. An agent never reads its own date."""

import sys
from collections import deque
from pathlib import Path
from typing import Final, NamedTuple
from uuid import uuid4

# Half a minute of exchanges: enough to find a quick one, and too short for a crystal to drift.
_EXCHANGES_KEPT: Final = 60


def boot_id() -> str:
    """Equal for two processes only if their `uptime_s` can be compared."""
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return uuid4().hex


class _Exchange(NamedTuple):
    error_s: float
    offset_s: float


class ServerClock:
    """The server's time, from the quickest recent exchange, as NTP does it."""

    def __init__(self) -> None:
        self.offset_s: float | None = None
        self._exchanges: deque[_Exchange] = deque(maxlen=_EXCHANGES_KEPT)

    def learn(self, sent: float, server_time: float, received: float) -> float:
        """Take in one exchange, and give the server's time minus uptime."""
        new = _Exchange((received - sent) / 2, server_time - (sent + received) / 2)
        best = min(self._exchanges, default=new)
        if abs(new.offset_s - best.offset_s) > new.error_s + best.error_s:
            self._exchanges.clear()  # both cannot be true, so the server's clock was set
        self._exchanges.append(new)
        self.offset_s = min(self._exchanges).offset_s
        return self.offset_s

    def at(self, uptime: float) -> float:
        """The server's time at this uptime; until the server has answered, the uptime itself."""
        return uptime + (self.offset_s or 0.0)
