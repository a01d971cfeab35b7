"""The table of devices: each has a slot, which is its row in every array and is used again after it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import repeat
from typing import Final, TypeVar

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.estimators.posterior import EncodedEstimates
from roomprint.science.tracking.cell_filter import CellFilterState
from roomprint.science.tracking.novelty import Novelty
from roomprint.science.tracking.rhythm import Rhythm
from roomprint.science.tracking.windows import Spans
from roomprint.science.tracking.zone_filter import ZoneFilterState

NO_SLOT: Final = -1


@dataclass(frozen=True, eq=False)
class Presence:
    """When each device was heard, whatever the map."""

    used: Mask
    kept: Mask  # it is enrolled
    away: Mask
    unplaced: Mask  # it has readings that are not in its estimate yet
    began: Floats  # the first reading since its last pause
    last: Floats  # the newest reading
    unwatched: Floats  # when its monitors were last down

    @classmethod
    def none(cls, count: int) -> "Presence":
        """For free slots."""
        used, kept, away, unplaced = np.zeros((4, count), bool)
        return cls(used, kept, away, unplaced, *np.full((3, count), -np.inf))


@dataclass(frozen=True, eq=False)
class Stays:
    """Each device's stay in the zone that is shown for it."""

    placed: Floats  # when its estimate was last brought up to date
    settled: Mask  # hysteresis applies; a first fingerprint may lack reports that were on their way
    waiting: Mask  # its last fingerprint was put aside, because its monitors are down
    progress: Floats  # towards leaving the zone, from 0 to 1
    since: Floats  # when it entered
    came_from: Ints  # the zone's number, if that move is one to learn from; otherwise 0

    @classmethod
    def none(cls, count: int) -> "Stays":
        """For devices that have not been placed."""
        (settled, waiting), (placed, since) = np.zeros((2, count), bool), np.full((2, count), -np.inf)
        return cls(placed, settled, waiting, np.zeros(count), since, np.zeros(count, np.int64))


Columns = TypeVar(
    "Columns", Presence, Rhythm, Stays, Novelty, CellFilterState, ZoneFilterState, EncodedEstimates
)


class DeviceTable:
    """All that a tracker knows of its devices, apart from their windows."""

    def __init__(self) -> None:
        self.slot_of: dict[str, int] = {}
        self.names = np.empty(0, object)
        self.presence, self.rhythm = Presence.none(0), Rhythm.none(0)
        self._free: list[int] = []
        self.unplace_all(states=0)

    def slots(self, names: Sequence[str]) -> Ints:
        """NO_SLOT for a device that has none."""
        return np.fromiter(map(self.slot_of.get, names, repeat(NO_SLOT)), np.int64, len(names))

    def spans(self, slots: Ints) -> Spans:
        """When these devices have been sending."""
        return Spans(self.presence.began[slots], self.presence.last[slots], self.rhythm.window_s[slots])

    def add(self, names: Sequence[str], kept: frozenset[str]) -> None:
        """Give new devices their slots."""
        if (missing := len(names) - len(self._free)) > 0:
            # Growing by a share of the size keeps the cost per device constant.
            self._grow(max(missing, len(self.names) // 4))
        slots = np.array([self._free.pop() for _ in names], np.int64)
        self.slot_of.update(zip(names, slots.tolist(), strict=True))
        self.names[slots], self.presence.used[slots] = names, True
        self.presence.kept[slots] = [name in kept for name in names]

    def remove(self, slots: Ints) -> None:
        """Forget these devices, and free their slots."""
        for name in self.names[slots]:
            del self.slot_of[name]
        self.names[slots] = None
        self._free += slots.tolist()
        _put(self.presence, slots, Presence.none(1))
        _put(self.rhythm, slots, Rhythm.none(1))
        self.unplace(slots)

    def unplace(self, slots: Ints) -> None:
        """Forget where these devices were."""
        _put(self.stays, slots, Stays.none(1))
        _put(self.novelty, slots, Novelty.none(1))
        _put(self.cell_state, slots, CellFilterState.none(1))
        _put(self.zone_state, slots, ZoneFilterState.none(1, self._states))
        _put(self.guesses, slots, EncodedEstimates.none(1))

    def unplace_all(self, states: int) -> None:
        """Forget where every device was, for a map whose zone model has so many states."""
        count = len(self.names)
        self.stays, self.novelty = Stays.none(count), Novelty.none(count)
        self.cell_state, self.zone_state = CellFilterState.none(count), ZoneFilterState.none(count, states)
        self.guesses = EncodedEstimates.none(count)

    @property
    def _states(self) -> int:
        return int(self.zone_state.chances.shape[1])

    def _grow(self, count: int) -> None:
        self._free += reversed(range(len(self.names), len(self.names) + count))
        self.names = np.append(self.names, np.full(count, None))
        self.presence = _joined(self.presence, Presence.none(count))
        self.rhythm = _joined(self.rhythm, Rhythm.none(count))
        self.stays = _joined(self.stays, Stays.none(count))
        self.novelty = _joined(self.novelty, Novelty.none(count))
        self.cell_state = _joined(self.cell_state, CellFilterState.none(count))
        self.zone_state = _joined(self.zone_state, ZoneFilterState.none(count, self._states))
        self.guesses = _joined(self.guesses, EncodedEstimates.none(count))


def _put(columns: Columns, slots: Ints, row: Columns) -> None:
    for field in fields(columns):
        getattr(columns, field.name)[slots] = getattr(row, field.name)


def _joined(*parts: Columns) -> Columns:
    columns = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0]))
    return type(parts[0])(*columns)
