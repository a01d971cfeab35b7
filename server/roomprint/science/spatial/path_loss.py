"""The log-distance path-loss model, with a loss for each change of floor."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Levels, Mask, Names, heard

NEAREST_M: Final = 1.0  # the nearest that a device comes to a monitor on a wall or ceiling
SHADOWING_DB: Final = 6.0  # the usual scatter about the model indoors
SAME_SPOT_M: Final = 1.5  # monitors this close together have the same shadow fading
# A prior from the indoor literature, for dBm at 1 m, dB per decade of distance and dB per floor.
# With three monitors there is little else to go on.
_PRIOR_MEAN: Final = np.array([-45.0, -28.0, -15.0])
_PRIOR_SPREAD: Final = np.array([15.0, 6.0, 6.0])
# Monitors' offsets spread about half as much as shadowing does, which is worth four levels.
_OFFSET_PRIOR_LEVELS: Final = 4


def path_terms(floor: Names, xy: Floats, monitor_floor: Names, monitor_xy: Floats) -> Floats:
    """What each coefficient is multiplied by, (points, monitors, 3). Positions are in metres."""
    return terms_at(cdist(xy, monitor_xy), floor[:, None] != monitor_floor)


def terms_at(distance_m: Floats, other_floor: Mask) -> Floats:
    """The same, from each path's length on the plan and whether it changes floor, (points, monitors)."""
    decades = np.log10(np.hypot(distance_m, NEAREST_M))
    return np.stack([np.ones_like(decades), decades, other_floor], axis=2)


@dataclass(frozen=True, eq=False)
class PathLoss:
    """A site's fitted path loss."""

    coefficients: Floats  # dBm at 1 m, dB per decade of distance, dB per change of floor
    offsets_db: Floats  # (monitors,): how much louder each one's levels are than the model's
    noise_db: float  # the scatter of what is left

    @classmethod
    def typical(cls) -> Self:
        """The prior alone, for a site where nothing has been measured."""
        return cls(_PRIOR_MEAN, np.zeros(0), SHADOWING_DB)

    @classmethod
    def fit(cls, terms: Floats, rssi: Levels) -> Self:
        """Ridge regression towards the prior, on the levels heard. `rssi` is (points, monitors), in dBm."""
        known = heard(rssi) & np.isfinite(terms).all(axis=2)
        prior = np.diag(SHADOWING_DB / _PRIOR_SPREAD)
        coefficients = np.linalg.lstsq(
            np.vstack([terms[known], prior]), np.concatenate([rssi[known], prior @ _PRIOR_MEAN])
        )[0]
        residual = np.where(known, rssi - terms @ coefficients, 0)
        offsets = residual.sum(axis=0) / (known.sum(axis=0) + _OFFSET_PRIOR_LEVELS)
        squares = ((residual - offsets)[known] ** 2).sum() + SHADOWING_DB**2
        return cls(coefficients, offsets, float(np.sqrt(squares / (known.sum() + 1))))

    def levels(self, terms: Floats) -> Floats:
        """The mean dBm on each path of `terms`, for a monitor with no offset."""
        return np.asarray(terms @ self.coefficients)
