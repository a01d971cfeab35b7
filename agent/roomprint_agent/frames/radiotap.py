"""Finds the few radiotap fields that positioning needs (https://www.radiotap.org)."""

from functools import lru_cache
from struct import iter_unpack
from typing import Final, NamedTuple

_FLAGS, _CHANNEL, _DBM_SIGNAL, _XCHANNEL = 1, 3, 5, 18
_NEXT_IS_RADIOTAP, _NEXT_IS_VENDOR = 1 << 29, 1 << 30
_FIELD_BITS: Final = 29
# Of the field that each presence bit announces, in bytes. Bit 28 begins a list of unknown length.
_ALIGNMENTS: Final = (8, 1, 1, 2, 2, 1, 1, 2, 2, 2, 1, 1, 1, 1, 2, 2, 1, 1, 4, 1, 4, 2, 8, 2, 2, 2, 1, 2)
_SIZES: Final = (8, 1, 1, 4, 2, 1, 1, 2, 2, 2, 1, 1, 1, 1, 2, 2, 1, 1, 8, 3, 8, 12, 12, 12, 12, 6, 1, 4)


class Offsets(NamedTuple):
    """From the start of the header; 0 for a field that is absent."""

    flags: int
    frequency: int
    signal: int
    end: int


# A driver uses only a handful of layouts, so each is worked out once and not for every frame.
@lru_cache(maxsize=256)
def offsets(presence_words: bytes) -> Offsets:
    """Where the first field of each kind lies. Later signal fields are per antenna."""
    found = _first_fields(presence_words)
    flags, signal = found.get(_FLAGS, 0), found.get(_DBM_SIGNAL, 0)
    frequency = found.get(_CHANNEL) or (found[_XCHANNEL] + 4 if _XCHANNEL in found else 0)
    return Offsets(flags, frequency, signal, end=max(flags + 1, frequency + 2, signal + 1))


def _first_fields(presence_words: bytes) -> dict[int, int]:
    found: dict[int, int] = {}
    at = 4 + len(presence_words)
    starts_namespace = True
    for (word,) in iter_unpack("<I", presence_words):
        for bit in range(_FIELD_BITS):
            if word >> bit & 1:
                if not starts_namespace or bit >= len(_SIZES):
                    return found  # nothing can be placed after a field of unknown size
                at += -at % _ALIGNMENTS[bit]
                found.setdefault(bit, at)
                at += _SIZES[bit]
        if word & _NEXT_IS_VENDOR:
            break
        starts_namespace = bool(word & _NEXT_IS_RADIOTAP)
    return found
