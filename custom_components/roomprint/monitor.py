"""One scanner as a monitor: the readings that wait to be sent, and whether it can hear."""

from collections import deque
from collections.abc import Container
from typing import Any, Final, NamedTuple
from uuid import uuid4

from homeassistant.components.bluetooth import BaseHaRemoteScanner, BaseHaScanner

# While the server is away, each scanner keeps its newest readings: about ten minutes of three devices.
MAX_WAITING: Final = 2_000
# Well within the day for which the server remembers batch ids, so that no batch is counted twice.
MAX_AGE_S: Final = 3_600
# A scanner has stopped working if it is silent for this long, and several devices fell silent for it at once.
# Fewer may simply have left a quiet room.
DEAF_AFTER_S: Final = 30
DEAF_WITNESSES: Final = 3
AT_ONCE_S: Final = 15


class Heard(NamedTuple):
    """One advert at one scanner. `time` is on Home Assistant's monotonic clock."""

    address: str
    rssi: int
    beacon: str | None
    time: float


class ScannerMonitor:
    """Makes a scanner's batches. A batch keeps its id and its readings until it is acknowledged."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.idle = False  # as the server has ordered
        self.dropped = 0
        self.sent = 0
        self._waiting: deque[Heard] = deque(maxlen=MAX_WAITING)
        self._unacknowledged: tuple[str, list[Heard]] | None = None
        self._deaf: bool | None = None  # None while it hears something

    @property
    def backlog(self) -> int:
        """How many readings are held."""
        return len(self._waiting) + (len(self._unacknowledged[1]) if self._unacknowledged else 0)

    def hear(self, heard: Heard) -> None:
        """Keep a reading, in place of the oldest if need be."""
        if not self.idle:
            self.dropped += len(self._waiting) == MAX_WAITING
            self._waiting.append(heard)

    def batch(self, now: float) -> dict[str, Any]:
        """The id and the readings of the batch to send, with their ages at `now`."""
        if self._unacknowledged is None:
            self._unacknowledged = uuid4().hex, list(self._waiting)
            self._waiting.clear()
        batch_id, held = self._unacknowledged
        readings = [
            {"address": address, "rssi": rssi, "age": round(max(now - time, 0), 3), "beacon": beacon}
            for address, rssi, beacon, time in held
            if now - time < MAX_AGE_S
        ]
        return {"batch": batch_id, "readings": readings}

    def settle(self, *, accepted: bool) -> None:
        """Let go of the batch that the server has stored, or has refused for good."""
        held = len(self._unacknowledged[1]) if self._unacknowledged else 0
        self._unacknowledged = None
        if accepted:
            self.sent += held
        else:
            self.dropped += held

    def health(self, scanner: BaseHaScanner | None, chosen: Container[str]) -> dict[str, Any]:
        """Whether it is listening and, if not, why. `chosen` are the tracked devices' addresses."""
        health: dict[str, Any] = {
            "mode": "idle" if self.idle else "capture",
            "takes_orders": False,
            "dropped": self.dropped,
            "addresses": [self.source] if self.source.count(":") == 5 else [],
        }
        if scanner is None:
            problem = "Home Assistant is not connected to it"
        elif self._is_deaf(scanner, chosen):
            problem = "it is connected to Home Assistant, but hears nothing"
        else:  # a scanner pauses while it connects to a device
            return health | {"listening": not scanner.connecting_count}
        return health | {
            "listening": False,
            "problem": problem,
            "fix": "check its power and network, or restart it",
        }

    def _is_deaf(self, scanner: BaseHaScanner, chosen: Container[str]) -> bool:
        if not isinstance(scanner, BaseHaRemoteScanner):  # Home Assistant watches and resets its own adapters
            return not scanner.scanning and not scanner.connecting_count
        if scanner.time_since_last_detection() < DEAF_AFTER_S:
            self._deaf = None
        elif self._deaf is None:  # judged once, since the scanner soon forgets what it has heard
            times = scanner.discovered_device_timestamps
            since = max(times.values(), default=0) - AT_ONCE_S
            witnesses = sum(time >= since for address, time in times.items() if address not in chosen)
            self._deaf = not times or witnesses >= DEAF_WITNESSES
        return bool(self._deaf)
