"""The states that a device can be in, and the level that a monitor would hear from each."""

from collections.abc import Collection, Sequence
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, Names
from roomprint.science.data.layout import Layout, Zone
from roomprint.science.maps.links import SENSITIVITY_DBM
from roomprint.science.maps.modelled import DEVICE_DB
from roomprint.science.spatial.path_loss import PathLoss, path_terms
from roomprint.science.spatial.regions import grid_in
from roomprint.science.spatial.walls import Walls

# physical: devices' transmit powers differ by about this much, and the server is not told which is which
POWERS_DB: Final = np.array([-6.0, 0.0, 6.0])
# physical: the loss over a tenfold distance in free space. The usual 28 dB indoors includes walls, which are
# counted one by one here, as in the multi-wall model of COST 231.
DB_PER_DECADE: Final = -20.0
# physical: a tracked level's scatter about the surveyed one. Shadowing is fixed, so a survey learns it.
SCATTER_DB: Final = 3.0
# physical: fading lifts some of a window's frames above the sensitivity, from a mean this low
FAINTEST_DBM: Final = SENSITIVITY_DBM - 4.0


def points_in(zones: Sequence[Zone], most: int) -> tuple[Ints, Names, Floats]:
    """A grid of about `most` points or fewer in each zone: their zones' indices, floors and positions."""
    layout, parts = Layout(tuple(zones)), [grid_in(zone.shape, most) for zone in zones]
    index = np.repeat(np.arange(len(zones)), [len(part) for part in parts])
    floor, xy = np.array([zone.floor for zone in zones])[index], np.vstack(parts)
    # Points under a nested zone are that zone's, unless it would leave the outer one with none.
    own = layout.zones_at(floor, xy) == np.array([zone.name for zone in zones])[index]
    keep = own | ~np.isin(index, index[own])
    return index[keep], floor[keep], xy[keep]


class States:
    """Each point of a grid over the zones, at each transmit power. States are in the order of their zones."""

    def __init__(
        self, zones: Sequence[Zone], points_per_zone: int, wall_db: float, open_zones: Collection[str]
    ) -> None:
        index, self._floor, self._xy = points_in(zones, points_per_zone)
        self._wall_db = wall_db
        self._walls = {
            floor: Walls([zone for zone in zones if zone.floor == floor], open_zones)
            for floor in {zone.floor for zone in zones}
        }
        self.zone: Ints = np.repeat(index, len(POWERS_DB))
        self.power_db: Floats = np.tile(POWERS_DB, len(index))
        # Every zone is as likely as any other, whatever its size.
        self.prior: Floats = 1 / (len(zones) * np.bincount(self.zone)[self.zone])

    def levels(self, floor: Names, xy: Floats) -> Levels:
        """(states, monitors): the mean dBm at monitors in these places, and never below `FAINTEST_DBM`."""
        at_1_m, _, per_floor = PathLoss.typical().coefficients
        level = path_terms(self._floor, self._xy, floor, xy) @ [at_1_m + DEVICE_DB, DB_PER_DECADE, per_floor]
        in_reach = level + POWERS_DB.max() > FAINTEST_DBM
        # A path from another floor is taken to cross the walls of the device's floor.
        for name, walls in self._walls.items() if self._wall_db else ():
            point, monitor = np.nonzero(in_reach & (self._floor == name)[:, None])
            level[point, monitor] -= self._wall_db * walls.crossed(self._xy[point], xy[monitor])
        level = np.repeat(level, len(POWERS_DB), axis=0) + self.power_db[:, None]
        return np.asarray(np.maximum(level, FAINTEST_DBM), np.float32)


def audible(levels: Levels) -> Mask:
    """Which of the levels from `States.levels` a monitor would hear."""
    return levels > FAINTEST_DBM
