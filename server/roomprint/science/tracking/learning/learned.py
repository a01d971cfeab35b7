"""What has been learned from use, in the form that a tracker takes."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np

from roomprint.science.data.fingerprints import Floats
from roomprint.science.data.layout import Renaming
from roomprint.science.maps.zone_model import ZoneModel


@dataclass(frozen=True, eq=False)
class Learned:
    """A zone model that takes the place of one map's own, and the gains that go with it."""

    monitors: tuple[str, ...]  # the zone model's columns: the map's, then those known only from use
    zone_model: ZoneModel
    gains_db: dict[str, float]  # how much louder than in the survey a monitor reads, if that is clear

    def near_dbm(self) -> Floats:
        """(monitors,): the level above which a device is near each, and so inside; infinite if not known."""
        model = self.zone_model
        levels = (level[known] for level, known in zip(model.level.T, model.known.T, strict=True))
        return np.array([np.median(own) if len(own) else np.inf for own in levels])

    def to_bytes(self) -> bytes:
        """A zip of arrays, with no pickles."""
        file, gains_db = io.BytesIO(), [self.gains_db.get(name, 0) for name in self.monitors]
        arrays = self.zone_model.arrays() | {"monitors": np.array(self.monitors), "gains": np.array(gains_db)}
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Open what `to_bytes` stored."""
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False))
        monitors, zone_model = tuple(arrays["monitors"].tolist()), ZoneModel.stored(arrays, Renaming())
        assert zone_model is not None
        gains = zip(monitors, arrays["gains"].tolist(), strict=True)
        return cls(monitors, zone_model, {name: gain_db for name, gain_db in gains if gain_db})
