"""What has been learned from use, in the form that a tracker takes."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.layout import Renaming
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.maps.zone_model import ZoneModel
from roomprint.science.spatial.cells import Cells
from roomprint.science.tracking.learning.cell_levels import CellLevels


@dataclass(frozen=True, eq=False)
class Learned:
    """A zone model that takes the place of one map's own, and the gains and levels that go with it."""

    monitors: tuple[str, ...]  # the zone model's columns: the map's, then those known only from use
    zone_model: ZoneModel | None  # None for a map that has none
    gains_db: dict[str, float]  # how much louder than in the survey a monitor reads, if that is clear
    cell_levels: CellLevels | None = None  # of new monitors, on a map with positions

    def serves(self, radio_map: RadioMap) -> bool:
        """A fit to an earlier version of a map serves until the next fit, unless the zones have changed."""
        own, theirs = (
            set(model.zone) if model else None for model in (self.zone_model, radio_map.zone_model)
        )
        return own == theirs and isinstance(radio_map.model, LogLinearModel)

    def levels_in(self, cells: Cells) -> CellLevels | None:
        """The new monitors' levels, if these are still the cells that they were fitted to."""
        own = self.cell_levels
        return own if own and np.array_equal(own.xy, cells.xy, equal_nan=True) else None

    def near_dbm(self) -> Floats:
        """(monitors,): the level above which a device is near each, and so inside; infinite if not known."""
        if not (model := self.zone_model):
            return np.full(len(self.monitors), np.inf)
        levels = (level[known] for level, known in zip(model.level.T, model.known.T, strict=True))
        return np.array([np.median(own) if len(own) else np.inf for own in levels])

    def to_bytes(self) -> bytes:
        """A zip of arrays, with no pickles."""
        file, gains_db = io.BytesIO(), [self.gains_db.get(name, 0) for name in self.monitors]
        arrays = {"monitors": np.array(self.monitors), "gains": np.array(gains_db)}
        for part in (self.zone_model, self.cell_levels):
            arrays |= part.arrays() if part else {}
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Open what `to_bytes` stored."""
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False))
        monitors, zone_model = tuple(arrays["monitors"].tolist()), ZoneModel.stored(arrays, Renaming())
        gains = zip(monitors, arrays["gains"].tolist(), strict=True)
        gains_db = {name: gain_db for name, gain_db in gains if gain_db}
        return cls(monitors, zone_model, gains_db, CellLevels.stored(arrays))
