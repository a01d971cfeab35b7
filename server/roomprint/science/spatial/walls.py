"""Counting the walls on straight paths, where each drawn zone's outline is taken for a wall."""

from collections.abc import Collection, Sequence
from typing import Final

import numpy as np
import shapely

from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.data.layout import Zone

ON_WALL_M: Final = 0.5  # physical: a monitor drawn this far outside a room hangs on its wall
GRAZE_M: Final = 0.02  # a path that only runs along a wall, or touches a corner, does not cross it


class Walls:
    """The walls of one floor. The zones named in `open_zones` have none between each other."""

    def __init__(self, zones: Sequence[Zone], open_zones: Collection[str] = ()) -> None:
        by_size = sorted(zones, key=lambda zone: zone.shape.area)
        shapes, names = np.array([zone.shape for zone in by_size]), [zone.name for zone in by_size]
        # Where zones nest or overlap, the ground is the smaller one's.
        own = [
            shape.difference(shapely.union_all(shapes[:index][shapely.intersects(shape, shapes[:index])]))
            for index, shape in enumerate(shapes)
        ]
        rooms = [shape for name, shape in zip(names, own, strict=True) if name not in open_zones]
        rooms.append(shapely.union_all([s for name, s in zip(names, own, strict=True) if name in open_zones]))
        self._rooms = shapely.STRtree(shapely.buffer(np.array(rooms), -GRAZE_M, join_style="mitre"))

    def crossed(self, inside: Floats, monitors: Floats) -> Ints:
        """(paths,): the walls between each point in a zone and its monitor, both (paths, 2) in metres.

        It counts the rooms on a path, so two outlines with a gap between them make one wall.
        """
        paths = shapely.linestrings(np.stack([inside, monitors], axis=1))
        rooms = np.bincount(self._rooms.query(paths, "intersects")[0], minlength=len(inside))
        places, which = np.unique(monitors, axis=0, return_inverse=True)
        in_a_room = self._rooms.query(shapely.points(places), "dwithin", ON_WALL_M)[0]
        return np.asarray(np.maximum(rooms - 1, 0) + ~np.isin(which, in_a_room))
