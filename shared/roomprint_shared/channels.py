"""Wi-Fi channel numbers, frequencies, bands and dwells.

The 6 GHz band reuses the numbers of the other two, so its channel n is written 600 + n.
"""

from typing import Final, Literal

Band = Literal["2.4", "5", "6"]
SIX_GHZ_OFFSET: Final = 600
# A few steps, so that the dwell seldom changes. At the longest, three channels are each left for about 5 s,
# which is the tracker's window.
DWELLS_S: Final = (0.25, 0.5, 1.0, 1.5, 2.0)
# The most of each dwell that should go on tuning.
_TUNING_SHARE: Final = 1 / 3


def band_of(channel: int) -> Band:
    """The band that a channel is in, named in GHz."""
    return "2.4" if channel <= 14 else "5" if channel < SIX_GHZ_OFFSET else "6"


def is_channel(number: int) -> bool:
    """Whether it is one of IEEE 802.11's 20 MHz channels, which an adapter can be tuned to."""
    six_ghz = range(SIX_GHZ_OFFSET + 1, SIX_GHZ_OFFSET + 234, 4)
    return number in (*range(1, 15), *range(32, 69, 4), *range(96, 145, 4), *range(149, 178, 4), *six_ghz)


def frequency_mhz(channel: int) -> int:
    """The centre frequency of a channel."""
    if channel > SIX_GHZ_OFFSET:
        return 5950 + 5 * (channel - SIX_GHZ_OFFSET)
    if channel == 14:
        return 2484
    return (2407 if channel < 14 else 5000) + 5 * channel


def channel_at(mhz: int) -> int | None:
    """The channel centred on this frequency; None outside the three bands."""
    if mhz == 2484:
        return 14
    if 2412 <= mhz <= 2472:
        return (mhz - 2407) // 5
    if 5160 <= mhz <= 5885:
        return (mhz - 5000) // 5
    if 5955 <= mhz <= 7115:
        return SIX_GHZ_OFFSET + (mhz - 5950) // 5
    return None


def dwell_for(tune_s: float | None) -> float:
    """Seconds to stay on each channel, so that an adapter that takes `tune_s` to tune mostly listens."""
    enough = (dwell_s for dwell_s in DWELLS_S if (tune_s or 0) <= _TUNING_SHARE * dwell_s)
    return next(enough, DWELLS_S[-1])
