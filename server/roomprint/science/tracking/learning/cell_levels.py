"""What monitors that are known only from use add to the estimator, on a map with positions."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Names, heard
from roomprint.science.estimators.tiles import Scores
from roomprint.science.parameters import (
    DETECTION_CEILING,
    NEW_CELL_WEIGHT,
    NOISE_DB,
    TAIL_DEGREES,
    UNSURVEYED_DEVIANCE,
)

_PREFIX: Final = "cell_"  # of its arrays in a stored fit


@dataclass(frozen=True, eq=False)
class CellLevels:
    """Some monitors' statistics in one map's cells. They are NaN where the map has its own."""

    monitors: Names
    xy: Floats  # (cells, 2): the map's, by which it is recognised
    level: Levels  # (monitors, cells), in dBm
    spread: Levels  # (monitors, cells): the scale of the levels about that, in dB
    detection: Levels  # (monitors, cells): the chance of being heard

    def log_likelihood(self, cells: Ints, rssi: Levels) -> Scores:
        """What the monitors add to the estimator's scores, (fingerprints, candidates).

        `rssi` is (fingerprints, monitors), less the devices' gains. As in the estimator, a level that fits
        ordinarily well scores 0, so that nothing is drawn to the cells in which a monitor is not known.
        """
        scores = np.zeros(cells.shape, np.float32)
        for own, level, spread, detection in zip(
            rssi.T, self.level, self.spread, self.detection, strict=True
        ):
            caught, missed = heard(own), np.isneginf(own)
            at = cells[caught]
            tails = np.log1p(((own[caught, None] - level[at]) / spread[at]) ** 2 / TAIL_DEGREES)
            fit = np.log(detection[at] / DETECTION_CEILING * NOISE_DB / spread[at])
            scores[caught] += np.nan_to_num(fit + (UNSURVEYED_DEVIANCE - (TAIL_DEGREES + 1) * tails) / 2)
            scores[missed] += np.nan_to_num(np.log1p(-detection[cells[missed]]))
        return NEW_CELL_WEIGHT * scores

    def arrays(self) -> dict[str, NDArray[Any]]:
        """As a stored fit holds it."""
        return {_PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def stored(cls, arrays: Mapping[str, NDArray[Any]]) -> Self | None:
        """Those among a stored fit's arrays, if it has any."""
        if _PREFIX + "monitors" not in arrays:
            return None
        return cls(*(arrays[_PREFIX + field.name] for field in fields(cls)))
