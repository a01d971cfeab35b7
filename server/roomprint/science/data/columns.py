"""Which columns of a survey or queries table are monitors', and which of their numbers are levels."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Levels, heard
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import headings, numbers
from roomprint_shared.tables.names import listed, respelled

LABELS: Final = ("zone", "floor", "x", "y", "device", "time", "channel", "virtual")
# What a cell that is no number is held as, until its column is known to be a monitor's or not.
# The second is for text that looks like a level written wrongly, such as (67), 67- or -67 dB.
TEXT, MISWRITTEN = 1.0, 2.0
_MISWRITTEN = re.compile(r"(\(|-\s*)\d{1,3}([.,]\d+)?\W*[a-z]{0,3}|\d{1,3}([.,]\d+)?-")
# A receiver reads this only with the device against it. A column with nothing weaker may be storeys or °C.
_TOUCHING_DBM: Final = -20
# Possible levels that people also write for "not heard".
_FILLERS: Final = (-1, -99, -100, -105, -110, -115, -120)
# A filler stands out: it has at least this many cells and this share of them,
_FILLER_CELLS, _FILLER_SHARE = 3, 0.02
# and more than all other levels within this many dB together, which no measured level has.
_FILLER_NEIGHBOURS_DB: Final = 5


def level_or_text(cell: str) -> float:
    """As `numbers.level`, but TEXT or MISWRITTEN where that refuses the cell."""
    try:
        return numbers.level(cell)
    except ValueError:
        return MISWRITTEN if _MISWRITTEN.fullmatch(numbers.plain(cell)) else TEXT


def has_dbm(cells: Levels) -> bool:
    """Whether any is weak enough to show that they are levels in dBm."""
    return bool((heard(cells) & (cells < _TOUCHING_DBM)).any())


def is_named_otherwise(heading: str, column: Levels) -> bool:
    """Whether the heading names other data, and the column's levels do not show it to be a monitor's."""
    if headings.is_coordinate(heading):
        return True
    return headings.is_other_data(heading) and not has_dbm(column)


def is_monitor(heading: str, column: Levels, *, known: bool) -> bool:
    """Whether the column is a monitor's. `known` says that a monitor of that name exists.

    One that heard nothing is told from other data by its heading, and by having no text or stray numbers.
    """
    has_other_values = (column > 0).any()
    if is_named_otherwise(heading, column):
        return known and not has_other_values
    return bool(known or not has_other_values or MISWRITTEN in column or (heard(column) & (column < 0)).any())


def filler(rssi: Levels) -> float | None:
    """The level that stands for "not heard" in a table that has no other way to say so, if there is one."""
    if not heard(rssi).all():
        return None
    for value in _FILLERS:
        count = int(np.count_nonzero(rssi == value))
        if count >= max(_FILLER_CELLS, _FILLER_SHARE * rssi.size):
            near = (rssi >= value - _FILLER_NEIGHBOURS_DB) & (rssi <= value + _FILLER_NEIGHBOURS_DB)
            if 2 * count > np.count_nonzero(near):
                return value
    return None


def match_monitors(names: Sequence[str], known: Iterable[str]) -> tuple[str, ...]:
    """Column names as `known` spells them, where only the spelling differs and nothing else can be meant."""
    spelling = respelled(names, known)
    claims = Counter(spelling.values())
    return tuple(spelling[name] if claims[spelling[name]] == 1 else name for name in names)


def check_overlap(kind: str, names: Collection[str], monitors: Collection[str]) -> list[str]:
    """Refuses a table that shares no monitor with the survey. Returns a warning about any that it adds."""
    known = set(monitors)
    unknown = [name for name in names if name not in known]
    if len(unknown) == len(names):
        raise BadInputError(
            f"the {kind} share no monitor with the survey: they have {listed(names)}, "
            f"and it has {listed(monitors)}"
        )
    return [f"the survey has no monitor named {listed(unknown)}"] if unknown else []
