"""What a check reports."""

from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

from roomprint_shared.tables.names import first_few

Kind = Literal[
    "centimetres",
    "millimetres",
    "feet",
    "pixels",
    "scale",
    "swapped_axes",
    "mirrored_axes",
    "shifted_origin",
    "wrong_positions",
    "swapped_monitors",
    "wrong_labels",
    "wrong_floors",
    "lost_zones",
    "worse",
]
_NAMES_LISTED: Final = 6


class FailedCheck(NamedTuple):
    """A likely mistake, and a sentence that gives the evidence for it."""

    kind: Kind
    message: str


def listed(items: Sequence[str], separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    return first_few(items, _NAMES_LISTED, separator)
