"""Where devices were over time: a tracker's estimates, or the truth that they are scored against."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.fingerprints import Floats, Names
from roomprint.science.data.frames import Library, frame_of
from roomprint.science.data.survey import checked_labels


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
        rows = np.size(time)
        given = checked_labels({"time": time, "device": device, "zone": zone, "xy": xy}, rows)
        return cls(
            **{
                name: np.broadcast_to(cells, (rows, 2) if name == "xy" else rows)
                for name, cells in given.items()
            }
        )

    def __len__(self) -> int:
        return len(self.time)

    def to_frame(self, library: Library = "pandas") -> Any:
        """A DataFrame of `time, device, zone, x, y`. What is unknown is missing."""
        x, y = self.xy.T
        return frame_of(
            {"time": self.time, "device": self.device, "zone": self.zone, "x": x, "y": y}, library
        )
