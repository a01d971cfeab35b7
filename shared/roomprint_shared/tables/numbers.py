"""Numbers, levels and flags as people write them. A ValueError's text continues "the cell ..."."""

import math
import re
import struct
import unicodedata
from collections.abc import Callable, Iterable
from typing import Final

from roomprint_shared.channels import channel_at
from roomprint_shared.wire import WEAKEST_DBM, is_possible

NOT_HEARD: Final = -math.inf
# A NaN with bits of its own, like R's NA. They survive copies and casts, and tell it from the plain NaN
# that pandas and NumPy put in an empty cell.
NOT_LISTENING: Final[float] = struct.unpack(">f", bytes.fromhex("7fc00001"))[0]
IMPOSSIBLE: Final = math.inf

# Written where nothing was heard: 0 by many loggers, 100 by public data sets, and 127 by Bluetooth. So is any
# whole number below what a receiver can hear, such as -127, -200 or -999.
_PLACEHOLDERS: Final = frozenset({0, 100, 127, 200, 255, 999, 9999, -math.inf})
_MISSING: Final = frozenset({"", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "none"})
_TRUE: Final = frozenset({"1", "1.0", "true", "yes", "y", "t", "x"})
_FALSE: Final = frozenset({"0", "0.0", "false", "no", "n", "f", "-"})
_DASHES: Final = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2212], "-")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d*)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL_MARK = re.compile(r"([.,])\d+(?:e[-+]?\d+)?$")


def plain(cell: str, unit: str = "") -> str:
    """A cell in ASCII digits and signs, in lower case, without its unit."""
    text = unicodedata.normalize("NFKC", cell).translate(_DASHES).strip().lower().removeprefix("'")
    bare = text.removesuffix(unit).rstrip()
    return bare if bare[-1:].isdigit() else text


def is_missing(text: str) -> bool:
    """Whether a `plain` cell is empty, a dash, or a spelling of "no value" such as NA."""
    return text in _MISSING or text == "-"


def number(text: str) -> float:
    """The value of a `plain` cell. A lone point or comma is the decimal mark."""
    if (grouped := _GROUPED.fullmatch(text)) and not _DECIMAL_OR_THOUSANDS.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number")
    return float(text)


def level(cell: str) -> float:
    """A cell as dBm, or as NOT_HEARD, NOT_LISTENING or IMPOSSIBLE."""
    text = plain(cell, "dbm")
    if text == "-":
        return NOT_LISTENING
    if text in _MISSING:
        return NOT_HEARD
    try:
        dbm = number(text)
    except ValueError:
        raise ValueError("is not a level in dBm, such as -67") from None
    return level_of_number(dbm)


def level_of_number(dbm: float) -> float:
    """The number itself if it is a possible level, NOT_HEARD if it is a placeholder, or else IMPOSSIBLE."""
    if dbm in _PLACEHOLDERS or (dbm < WEAKEST_DBM and float(dbm).is_integer()):
        return NOT_HEARD
    return dbm if is_possible(dbm) else IMPOSSIBLE


def metres_parser(cells: Iterable[str], *, decimal_comma_likely: bool) -> Callable[[str], float]:
    """Reads these cells as metres. The others tell whether 1,234 is about one or about a thousand."""
    texts = (plain(cell, "m") for cell in set(cells))
    clear = (_DECIMAL_MARK.search(text) for text in texts if not _DECIMAL_OR_THOUSANDS.fullmatch(text))
    marks = {match[1] for match in clear if match} or ({".", ","} if decimal_comma_likely else {"."})

    def metres(cell: str) -> float:
        text = plain(cell, "m")
        if is_missing(text):
            return math.nan
        if (unclear := _DECIMAL_OR_THOUSANDS.fullmatch(text)) and unclear[1] not in marks:
            raise ValueError("may have decimals or thousands; write it without a thousands separator")
        value = number(text)
        if abs(value) > 1e8:  # more than twice around the Earth
            raise ValueError("is not a possible position in metres")
        return value

    return metres


def channel(cell: str) -> int:
    """A Wi-Fi channel, given by number or in MHz; 0 where unknown."""
    text = plain(cell, "mhz")
    value = 0.0 if is_missing(text) else number(text)
    if value.is_integer() and (found := int(value) if value <= 1_000 else channel_at(int(value)) or -1) >= 0:
        return found
    raise ValueError("is not a channel number")


def flag(cell: str) -> bool:
    """A cell as true or false; an empty one is false."""
    text = plain(cell)
    if text not in _TRUE | _FALSE | _MISSING:
        raise ValueError("is neither true nor false")
    return text in _TRUE
