"""A survey: fingerprints with a known zone, position or both."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomprint.science.data.columns import LABELS
from roomprint.science.data.fingerprints import NOT_LISTENING, Fingerprints, Floats, Ints, Mask, Names, heard
from roomprint.science.data.frames import Library, cells_of, frame_of, texts_of
from roomprint.science.data.inputs import levels_of
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import numbers
from roomprint_shared.tables.table import Memo, is_reserved
from roomprint_shared.tables.times import MAX_SECONDS, time_parser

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
    def of(cls, monitors: Iterable[Any], rssi: Any, **labels: Any) -> Self:
        """A survey from a user's array, lists or DataFrame, in which NaN is not heard, and any of its labels.

        A single value of a label stands for every row, and a missing one is unknown.

        >>> len(Survey.of(["hall", "desk"], [[-50, -70], [-72, -48]], zone=["hall", "office"], floor="0"))
        2
        """
        names = [str(name) for name in monitors]
        if isinstance(monitors, str) or len(set(names)) < len(names):
            raise BadInputError("a survey needs a list of monitors, each with a name of its own")
        levels = levels_of(rssi, names)
        return cls.from_levels(names, levels, **checked_labels(labels, len(levels)))

    @classmethod
    def from_levels(cls, monitors: Sequence[str], rssi: ArrayLike, **labels: ArrayLike) -> Self:
        """As `of`, for our own arrays: nothing is converted, and any NaN is not listening."""
        if unknown := labels.keys() - _LABELS.keys():
            raise TypeError(f"a survey has no label named {min(unknown)!r}")
        levels = np.asarray(rssi, dtype=np.float32).reshape(-1 if len(monitors) else 0, len(monitors))
        if (off := np.isnan(levels)).any():
            levels = np.where(off, np.float32(NOT_LISTENING), levels)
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
        return cls.from_levels([], [])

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
        return replace(self, monitors=tuple(map(str, monitors)), rssi=self.levels_at(monitors))

    def to_frame(self, library: Library = "pandas") -> Any:
        """A DataFrame like the survey's table: missing where not heard, and "-" where not listening."""
        labels = {"zone": self.zone, "floor": self.floor, "x": self.xy[:, 0], "y": self.xy[:, 1]}
        labels |= {name: getattr(self, name) for name in ("device", "time", "channel", "virtual")}
        columns: dict[str, Any] = {name: cells for name, cells in labels.items() if _is_known(cells).any()}
        for name, levels in zip(self.monitors, self.rssi.T, strict=True):
            cells = np.where(heard(levels), levels, np.float32(np.nan))
            if (off := np.isnan(levels)).any():
                cells = np.where(off, "-", texts_of(cells))
            columns[f"'{name}" if is_reserved(name, LABELS) else name] = cells
        return frame_of(columns, library)


def _is_known(cells: NDArray[Any]) -> Mask:
    return np.asarray(~np.isnan(cells) if cells.dtype.kind == "f" else cells.astype(bool))


def checked_labels(labels: Mapping[str, Any], rows: int) -> dict[str, NDArray[Any]]:
    """A user's labels for so many rows, each in its own type and with unknown for what is missing."""
    return {name: _label(name, values, rows) for name, values in labels.items()}


def _label(name: str, values: Any, rows: int) -> NDArray[Any]:
    if name not in _LABELS:
        raise TypeError(f"a survey has no label named {name!r}; it has {', '.join(_LABELS)}")
    cells, dtype = cells_of(values), _LABELS[name][0]
    one = (2,) if name == "xy" else ()
    if cells.shape not in ((), one, (1, *one), (rows, *one)) and cells.size + rows:
        raise BadInputError(
            f"{name} needs the shape {(rows, *one)}, with one for each row, and not {cells.shape}"
        )
    if dtype is np.str_:
        return texts_of(cells)
    try:
        return np.asarray(_parsed(name, cells), dtype)
    except ValueError as error:
        raise BadInputError(f"a value of {name} {error}") from error


def _parsed(name: str, cells: NDArray[Any]) -> NDArray[Any]:
    """A label that is no name, read as a table's cells are. A ValueError's text continues "the cell ..."."""
    is_numbers = cells.dtype.kind in "fiu"
    if name == "row" or (
        is_numbers and (name == "xy" or (name == "time" and not (cells >= MAX_SECONDS).any()))
    ):
        return cells
    texts = texts_of(cells).ravel().tolist()
    parse: Callable[[str], float]
    if name == "xy":
        parse = numbers.metres_parser(texts, decimal_comma_likely=False)
    else:
        parse = {"channel": numbers.channel, "virtual": numbers.flag}.get(name) or time_parser(texts)
    return np.reshape(list(map(Memo(parse).__getitem__, texts)), cells.shape)
