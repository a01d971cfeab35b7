"""Keeping a node's levels on the scale of its map when someone changes its receiver adjustment."""

from typing import Final

# ESPresense reports the median of so many seconds, which mixes both adjustments after a change.
SETTLING_S: Final = 15.0


class Adjustment:
    """ESPresense subtracts `rxAdj` from each level. Levels are given as with the node's first one."""

    def __init__(self, first_db: float) -> None:
        self.first_db = first_db
        self._current_db: float | None = None
        self._settled = self._rotated = 0.0
        # By the hash of an address, each device's last level: in this settling time, and the one before.
        self._levels: dict[int, float] = {}
        self._earlier: dict[int, float] = {}

    def undone(self, address: str, rssi: float, adjustment_db: float, now: float) -> float:
        """A reported level on the first scale. Just after a change, a device keeps the level that it had."""
        if self._current_db not in (None, adjustment_db):
            self._settled = now + SETTLING_S
        if now - self._rotated > SETTLING_S:
            self._levels, self._earlier, self._rotated = {}, self._levels, now
        self._current_db, key, level = adjustment_db, hash(address), rssi + adjustment_db - self.first_db
        if now < self._settled:
            level = self._levels.get(key, self._earlier.get(key, level))
        self._levels[key] = level
        return level
