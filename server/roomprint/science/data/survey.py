"""A survey: fingerprints with a known zone, position or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomprint.science.data.fingerprints import Fingerprints, Floats, Ints, Mask, Names

# Each label's type, and its value where it is not known.
_LABELS: Final[dict[str, tuple[type, object]]] = {
    "zone": (np.str_, ""),
    "floor": (np.str_, ""),
    "device": (np.str_, ""),
    "xy": (np.float64, np.nan),
    "time": (np.float64, np.nan),
    "channel": (np.int64, 0),
    "virtual": (np.bool_, False),
    "row": (np.int64, 0),
}


@dataclass(frozen=True, eq=False)
class Survey(Fingerprints):
    """Every label has one entry per fingerprint. An unknown name is "", an unknown number NaN or 0."""

    zone: Names
    floor: Names
    device: Names
    xy: Floats  # (fingerprints, 2), metres
    time: Floats  # Unix seconds
    channel: Ints
    virtual: Mask  # interpolated, not measured: never test data
    row: Ints  # in the table that it came from, where the first data row is 1

    @classmethod
    def of(cls, monitors: Sequence[str], rssi: ArrayLike, **labels: ArrayLike) -> Self:
        """A survey from any of its labels; a single value stands for every row.

        >>> len(Survey.of(["hall", "desk"], [[-50, -70], [-72, -48]], zone=["hall", "office"], floor="0"))
        2
        """
        if unknown := labels.keys() - _LABELS.keys():
            raise TypeError(f"a survey has no label named {min(unknown)!r}")
        levels = np.asarray(rssi, dtype=np.float32).reshape(-1 if len(monitors) else 0, len(monitors))
        count = len(levels)
        given = {"row": np.arange(1, count + 1), **labels}
        columns: dict[str, Any] = {
            name: np.broadcast_to(
                np.asarray(given.get(name, unknown_value), dtype), (count, 2) if name == "xy" else count
            ).copy()
            for name, (dtype, unknown_value) in _LABELS.items()
        }
        return cls(tuple(monitors), levels, **columns)

    @classmethod
    def empty(cls) -> Self:
        """No rows and no monitors: what a site has before its first survey."""
        return cls.of([], [])

    @classmethod
    def joined(cls, surveys: Sequence["Survey"]) -> Self:
        """The rows of all. A monitor that one survey lacks was not listening during it."""
        monitors = tuple(dict.fromkeys(name for survey in surveys for name in survey.monitors))
        labels = {name: np.concatenate([getattr(survey, name) for survey in surveys]) for name in _LABELS}
        return cls(monitors, np.concatenate([survey.levels_at(monitors) for survey in surveys]), **labels)

    @property
    def has_zone(self) -> Mask:
        """(rows,): whether each row is labelled with a zone."""
        return np.asarray(self.zone != "")

    @property
    def has_position(self) -> Mask:
        """(rows,): whether each row has both x and y."""
        return np.asarray(np.isfinite(self.xy).all(axis=1))

    def distinct(self, label: Literal["zone", "floor", "device"]) -> list[str]:
        """The names that occur in one label, sorted and without the empty one."""
        return [name for name in np.unique(getattr(self, label)).tolist() if name]

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Some of the rows, chosen by mask, indices or slice."""
        return replace(self, rssi=self.rssi[rows], **{name: getattr(self, name)[rows] for name in _LABELS})

    def with_monitors(self, monitors: Sequence[str]) -> Self:
        """A copy with these monitors as its columns. One that the survey lacks was not listening."""
        return replace(self, monitors=tuple(monitors), rssi=self.levels_at(monitors))
