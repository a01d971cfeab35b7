"""The propagation model: path loss, wall and floor losses, fixed shadowing, and fast fading."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import NOT_HEARD, Floats, Levels, Mask
from roomprint.science.simulation.plan import FLOORS, Place, walls

# Typical of 2.4 GHz in a building with light inner walls and concrete floors.
LEVEL_AT_1_M_DBM: Final = -48.0
PATH_LOSS_EXPONENT: Final = 2.0
WALL_LOSS_DB: Final = 5.0
FLOOR_LOSS_DB: Final = 14.0
STOREY_HEIGHT_M: Final = 3.2
SHADOWING_DB: Final = 3.0
SHADOWING_REACH_M: Final = 2.5
# Rician fading: the direct path's power over the reflections'. This spreads levels by about 3.5 dB.
RICE_FACTOR: Final = 4.0
SENSITIVITY_DBM: Final = -96.0
# Collisions, and time that a receiver spends on other channels.
FRAME_LOSS: Final = 0.15
_WAVES: Final = 48


class Radio:
    """The radio paths through one building. The seed sets its shadow fading."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng([seed, 0])
        # A sum of plane waves with Gaussian wave numbers is a smooth random field over pairs of places.
        self._wave_numbers = random.normal(0, 1 / SHADOWING_REACH_M, (2, 3, _WAVES))
        self._phases = random.uniform(0, 2 * np.pi, _WAVES)
        self._walls = [np.array(walls(floor)) for floor in FLOORS]

    def mean_levels(self, senders: Sequence[Place], receivers: Sequence[Place]) -> Floats:
        """dBm without fading, as (senders, receivers). A path is the same in both directions."""
        a, b = _coordinates(senders)[:, None], _coordinates(receivers)[None]
        # Monitors hang above head height, so nothing gets closer than about a metre.
        distance_m = np.sqrt(((a - b) ** 2).sum(axis=-1) + 1)
        storey_a, storey_b = (np.rint(end[..., 2] / STOREY_HEIGHT_M) for end in (a, b))
        # Between floors a path runs half its way on each.
        wall_count = sum(
            _crossings(a, b, segments) * np.add(storey_a == storey, storey_b == storey, dtype=float) / 2
            for storey, segments in enumerate(self._walls)
        )
        loss_db = (
            10 * PATH_LOSS_EXPONENT * np.log10(distance_m)
            + WALL_LOSS_DB * wall_count
            + FLOOR_LOSS_DB * np.abs(storey_a - storey_b)
        )
        shadow_db = SHADOWING_DB * (self._field(a, b) + self._field(b, a)) / np.sqrt(2)
        return np.asarray(LEVEL_AT_1_M_DBM - loss_db + shadow_db)

    def _field(self, a: Floats, b: Floats) -> Floats:
        angles = a @ self._wave_numbers[0] + b @ self._wave_numbers[1] + self._phases
        return np.asarray(np.cos(angles).sum(axis=-1) * np.sqrt(2 / _WAVES))


def received(mean_dbm: Floats, random: np.random.Generator) -> Levels:
    """What receivers report of one frame on each of these paths: whole dBm, or NOT_HEARD."""
    scatter = random.normal(0, np.sqrt(0.5 / (RICE_FACTOR + 1)), (2, *mean_dbm.shape))
    power = (np.sqrt(RICE_FACTOR / (RICE_FACTOR + 1)) + scatter[0]) ** 2 + scatter[1] ** 2
    dbm = np.rint(mean_dbm + 10 * np.log10(power))
    decoded = (dbm >= SENSITIVITY_DBM) & (random.random(dbm.shape) >= FRAME_LOSS)
    return np.where(decoded, dbm, NOT_HEARD).astype(np.float32)


def _coordinates(places: Sequence[Place]) -> Floats:
    rows = [(x, y, FLOORS.index(floor) * STOREY_HEIGHT_M) for floor, x, y in places]
    return np.array(rows, dtype=np.float64).reshape(-1, 3)


def _crossings(a: Floats, b: Floats, segments: Floats) -> Floats:
    """How many of the (walls, 2 ends, xy) lie between each a and b."""
    a, b, start, end = a[..., None, :2], b[..., None, :2], segments[:, 0], segments[:, 1]
    between = _on_left(start, end, a) != _on_left(start, end, b)
    across = _on_left(a, b, start) != _on_left(a, b, end)
    return np.asarray((between & across).sum(axis=-1), dtype=np.float64)


def _on_left(start: Floats, end: Floats, point: Floats) -> Mask:
    along, to = end - start, point - start
    return np.asarray(along[..., 0] * to[..., 1] > along[..., 1] * to[..., 0])
