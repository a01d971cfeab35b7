"""Where devices were over time: a tracker's estimates, or the truth that they are scored against."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.fingerprints import Floats, Names


@dataclass(frozen=True, eq=False)
class Track:
    """A row for each device and time, in any order. An unknown zone is "", an unknown position NaN."""

    time: Floats  # Unix seconds
    device: Names
    zone: Names
    xy: Floats  # (rows, 2), metres

    @classmethod
    def of(cls, time: ArrayLike, device: ArrayLike, zone: ArrayLike = "", xy: ArrayLike = np.nan) -> Self:
        """A track from its columns; a single value stands for every row."""
        times = np.asarray(time, np.float64)
        return cls(
            times,
            np.broadcast_to(np.asarray(device, np.str_), len(times)),
            np.broadcast_to(np.asarray(zone, np.str_), len(times)),
            np.broadcast_to(np.asarray(xy, np.float64), (len(times), 2)),
        )

    def __len__(self) -> int:
        return len(self.time)
