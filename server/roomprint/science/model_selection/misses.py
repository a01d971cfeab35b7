"""What was predicted for held-out rows, and by how much each prediction missed."""

from dataclasses import dataclass

import numpy as np

from roomprint.science.data.fingerprints import Floats, Mask, Names
from roomprint.science.data.survey import Survey


@dataclass(frozen=True, eq=False)
class Predictions:
    """The estimated zone and floor, (rows,), and position, (rows, 2) in metres, of some queries."""

    zone: Names
    floor: Names
    xy: Floats


@dataclass(frozen=True, eq=False)
class Misses:
    """Per row, how wrong its guess was; NaN where that cannot be judged."""

    zone: Floats  # 0 or 1
    floor: Floats
    metres: Floats

    @classmethod
    def of(
        cls, truth: Survey, guesses: Predictions, judged: Mask, *, among: Survey | None = None
    ) -> "Misses":
        """Compare predictions with the truth. `among` is the whole survey, if `truth` is a part of it."""
        whole = truth if among is None else among
        zones, floors = (_several(names) for names in (whole.zone, whole.floor))
        xy = guesses.xy
        if whole.has_position.any():  # no answer counts as a guess of the centre
            xy = np.where(np.isnan(xy), whole.xy[whole.has_position].mean(axis=0), xy)
        return cls(
            np.where(judged & truth.has_zone & zones, guesses.zone != truth.zone, np.nan),
            np.where(judged & (truth.floor != "") & floors, guesses.floor != truth.floor, np.nan),
            np.where(judged, np.linalg.norm(xy - truth.xy, axis=1), np.nan),
        )


def mean_of(values: Floats) -> float | None:
    """The mean of what could be judged."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def _several(names: Names) -> bool:
    known = names[names != ""]
    return bool(len(known) and (known != known[0]).any())
