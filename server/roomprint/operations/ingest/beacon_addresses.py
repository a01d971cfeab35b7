"""Which addresses the enrolled and opted-out beacons are sending from.

A tag may alternate its iBeacon advert with others, such as Eddystone telemetry, that carry no identity. The
address is all that they have in common. Strangers' beacons are never noted, since that would link the
addresses that a stranger goes through.
"""

import threading
from collections.abc import Container
from typing import Final

# A phone keeps an address for about 15 minutes. One that has been silent for as long has been given up.
SILENT_S: Final = 15 * 60.0
# A phone's last few addresses. It also bounds how many strangers a faulty monitor can pass off as one tag.
ADDRESSES_PER_BEACON: Final = 4


class BeaconAddresses:
    """For one site and radio, in memory only. Ingest adds to it while another thread expires it."""

    def __init__(self) -> None:
        self._last_heard: dict[str, dict[str, float]] = {}  # by beacon, then by address
        self._beacons: dict[str, list[str]] = {}  # by address
        self._lock = threading.Lock()

    def beacons_at(self, address: str, now: float) -> list[str]:
        """The beacons that have been sent from an address, which is noted as heard `now`."""
        with self._lock:
            beacons = self._beacons.get(address, [])
            for beacon in beacons:
                self._last_heard[beacon][address] = now
            return list(beacons)

    def add(self, beacon: str, address: str, now: float) -> bool:
        """Note that a beacon was sent from an address. Returns whether that is new."""
        with self._lock:
            addresses = self._last_heard.setdefault(beacon, {})
            if address in addresses:
                return False
            if len(addresses) == ADDRESSES_PER_BEACON:
                self._remove(beacon, min(addresses, key=addresses.__getitem__))
            addresses[address] = now
            self._beacons.setdefault(address, []).append(beacon)
            return True

    def expire(self, listed: Container[str], now: float) -> None:
        """Forget silent addresses, and every address of a beacon that is no longer `listed`."""
        with self._lock:
            for beacon, addresses in list(self._last_heard.items()):
                for address, time in list(addresses.items()):
                    if beacon not in listed or abs(now - time) > SILENT_S:
                        self._remove(beacon, address)
                if not addresses:
                    del self._last_heard[beacon]

    def _remove(self, beacon: str, address: str) -> None:
        del self._last_heard[beacon][address]
        self._beacons[address].remove(beacon)
        if not self._beacons[address]:
            del self._beacons[address]
