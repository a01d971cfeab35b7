"""Where some devices are, as arrays with a row per device."""

from dataclasses import dataclass, fields
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Floats, Mask, Names
from roomprint.science.data.frames import Library, frame_of

RUNNERS_UP: Final = 3


@dataclass(frozen=True, eq=False)
class Estimates:
    """The zone, position and confidence of some fingerprints or devices. Each array has a row for each."""

    zone: Names  # the best guess; "" where there is none
    floor: Names
    xy: Floats  # (rows, 2), metres; NaN where there is none
    confidence: Floats  # the chance that the zone is right; without zones, that floor and position are
    radius_m: Floats  # nine times in ten the device is this close to `xy`
    outside: Mask  # heard, but like nothing in the survey
    other_zones: Names  # (rows, RUNNERS_UP), the next best first
    other_chances: Floats

    @classmethod
    def unknown(cls, count: int) -> Self:
        """`count` estimates with no zone, floor or position."""
        return cls(
            zone=np.full(count, ""),
            floor=np.full(count, ""),
            xy=np.full((count, 2), np.nan),
            confidence=np.zeros(count),
            radius_m=np.full(count, np.nan),
            outside=np.zeros(count, bool),
            other_zones=np.full((count, RUNNERS_UP), ""),
            other_chances=np.zeros((count, RUNNERS_UP)),
        )

    def __len__(self) -> int:
        return len(self.zone)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Some of the rows, chosen by mask, indices or slice."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def runners_up(self, row: int) -> list[tuple[str, float]]:
        """The next most likely zones, each with its probability."""
        pairs = zip(self.other_zones[row].tolist(), self.other_chances[row].tolist(), strict=True)
        return [(zone, chance) for zone, chance in pairs if zone]

    def to_frame(self, library: Library = "pandas") -> Any:
        """A DataFrame of `zone, floor, x, y, confidence, radius_m, outside`. What is unknown is missing."""
        x, y = self.xy.T
        answered = (self.zone != "") | (self.floor != "") | ~np.isnan(x)
        place = {"zone": self.zone, "floor": self.floor, "x": x, "y": y}
        doubt = {"confidence": np.where(answered, self.confidence, np.nan), "radius_m": self.radius_m}
        return frame_of({**place, **doubt, "outside": self.outside}, library)
