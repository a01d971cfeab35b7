"""The table of devices: each has a slot, which is its row in every array and is used again after it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import repeat
from typing import Final, TypeVar

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.estimators.posterior import EncodedEstimates
from roomprint.science.tracking.filtering import FilterState

NO_SLOT: Final = -1


@dataclass(frozen=True, eq=False)
class Presence:
    used: Mask
    away: Mask
    began: Floats  # the first reading since its last pause
    last: Floats  # the newest reading
    settled: Mask  # its zone is held until there is enough doubt
    doubt: Floats  # gathered against its zone
    novelty: Floats  # smoothed
    outside: Mask

    @classmethod
    def none(cls, count: int) -> "Presence":
        used, away, settled, outside = np.zeros((4, count), bool)
        began, last = np.full((2, count), -np.inf)
        return cls(used, away, began, last, settled, np.zeros(count), np.zeros(count), outside)


Columns = TypeVar("Columns", Presence, FilterState, EncodedEstimates)


class DeviceTable:
    def __init__(self) -> None:
        self.slot_of: dict[str, int] = {}
        self.names = np.empty(0, object)
        self.presence, self.filter_state, self.guesses = (
            Presence.none(0),
            FilterState.none(0),
            EncodedEstimates.none(0),
        )
        self._free: list[int] = []

    def slots(self, names: Sequence[str]) -> Ints:
        """NO_SLOT for a device that has none."""
        return np.fromiter(map(self.slot_of.get, names, repeat(NO_SLOT)), np.int64, len(names))

    def add(self, names: Sequence[str]) -> Ints:
        if (missing := len(names) - len(self._free)) > 0:
            # Growing by a share of the size keeps the cost per device constant.
            self._grow(max(missing, len(self.names) // 4))
        slots = np.array([self._free.pop() for _ in names], np.int64)
        self.slot_of.update(zip(names, slots.tolist(), strict=True))
        self.names[slots], self.presence.used[slots] = names, True
        return slots

    def remove(self, slots: Ints) -> None:
        for name in self.names[slots]:
            del self.slot_of[name]
        self.names[slots] = None
        self._free += slots.tolist()
        _clear(self.presence, slots)
        self.unplace(slots)

    def unplace(self, slots: Ints) -> None:
        """Forgets where these devices were."""
        _clear(self.filter_state, slots)
        _clear(self.guesses, slots)
        for column in (self.presence.settled, self.presence.doubt, self.presence.outside):
            column[slots] = 0

    def _grow(self, count: int) -> None:
        self._free += reversed(range(len(self.names), len(self.names) + count))
        self.names = np.append(self.names, np.full(count, None))
        self.presence = _extended(self.presence, count)
        self.filter_state = _extended(self.filter_state, count)
        self.guesses = _extended(self.guesses, count)


def _clear(columns: Columns, slots: Ints) -> None:
    blank = columns.none(1)
    for field in fields(columns):
        getattr(columns, field.name)[slots] = getattr(blank, field.name)


def _extended(columns: Columns, count: int) -> Columns:
    parts = columns, columns.none(count)
    joined = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(columns))
    return type(columns)(*joined)
