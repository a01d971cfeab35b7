"""Fingerprints as arrays: a row per fingerprint, a column per monitor, in dBm.

A monitor has heard a device (a finite level), not heard it (`NOT_HEARD`, minus infinity), or was not
listening (`NOT_LISTENING`, NaN). A monitor that was not listening must be ignored, and never scored as not
hearing. The two values suit this: minus infinity is weaker than any level, and every comparison with NaN is
false. Any NaN in `Levels` is not listening; a user's arrays, in which a plain NaN is an empty cell, become
`Levels` in `inputs`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.frames import Library, frame_of
from roomprint_shared.tables import numbers

Levels = NDArray[np.float32]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Names = NDArray[np.str_]

NOT_HEARD: Final = numbers.NOT_HEARD
NOT_LISTENING: Final = numbers.NOT_LISTENING


def heard(rssi: Levels) -> Mask:
    """Where a monitor measured a level, in the shape of `rssi`."""
    return np.isfinite(rssi)


def listening(rssi: Levels) -> Mask:
    """Where a monitor was listening, whether or not it heard the device, in the shape of `rssi`."""
    return ~np.isnan(rssi)


def any_heard(rssi: Levels) -> Mask:
    """Per fingerprint, whether any monitor heard it."""
    return np.asarray(heard(rssi).any(axis=1))


def ever_listening(rssi: Levels) -> Mask:
    """Per monitor, whether it was listening for any of the fingerprints."""
    return np.asarray(listening(rssi).any(axis=0))


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """Levels in dBm, with the name of the monitor of each column."""

    monitors: tuple[str, ...]
    rssi: Levels  # (fingerprints, monitors)

    def __len__(self) -> int:
        return len(self.rssi)

    def levels_at(self, monitors: Sequence[str]) -> Levels:
        """The levels with these monitors as columns. One that we have no column for was not listening."""
        monitors = list(map(str, monitors))  # names that look like numbers are often given as numbers
        column_of = {name: column for column, name in enumerate(self.monitors)}
        known = [index for index, name in enumerate(monitors) if name in column_of]
        levels = np.full((len(self), len(monitors)), NOT_LISTENING, dtype=np.float32)
        levels[:, known] = self.rssi[:, [column_of[monitors[index]] for index in known]]
        levels[np.isnan(levels)] = NOT_LISTENING
        return levels


@dataclass(frozen=True, eq=False)
class Readings:
    """A recording: one RSSI of one device at one monitor per entry, in order of time."""

    time: Floats  # Unix seconds
    monitor: Names
    device: Names
    rssi: Levels
    channel: Ints  # 0 where unknown

    def __len__(self) -> int:
        return len(self.time)

    def to_frame(self, library: Library = "pandas") -> Any:
        """A DataFrame with the columns of a readings table."""
        return frame_of(vars(self), library)
