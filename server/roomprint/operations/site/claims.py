"""What one monitor's health may change for the whole site: its Wi-Fi hopping, and which addresses count.

A monitor's token speaks for that monitor alone, so each monitor has one vote and a few addresses.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Final, NamedTuple

from roomprint_shared.addresses import mac_bytes
from roomprint_shared.channels import DWELLS_S, channel_at, dwell_for, frequency_mhz
from roomprint_shared.wire import Health, Radio, WideChannel

# Each one more takes a share of the listening time from all the others.
HOPPED_CHANNELS: Final = 3
# A channel is hopped to only if it has this share of the leading channel's votes.
LEAST_SUPPORT: Final = 0.25
# An agent names its BLE adapter, and every Wi-Fi adapter of its machine, since the uplink transmits too.
MAX_OWN_ADDRESSES: Final[dict[Radio, int]] = {"ble": 2, "wifi": 8}


class Claims(NamedTuple):
    """The part of one radio's health that the site acts on."""

    addresses: list[str]  # its own, which are never counted
    ignored_addresses: list[str]  # past the limit, or not MAC addresses
    channel_votes: list[int]  # the channels to hop over, busiest first
    channels: list[int]  # that it listens on
    widths: list[WideChannel]  # of nearby access points, one for each channel
    dwell_s: float  # the shortest that suits its adapter

    @classmethod
    def of(cls, health: Health | None, radio: Radio) -> "Claims":
        """Without repeats, and cut to the limits."""
        if health is None:
            return cls([], [], [], [], [], DWELLS_S[0])
        named = dict.fromkeys(mac.hex(":") if (mac := mac_bytes(own)) else own for own in health.addresses)
        addresses = [own for own in named if mac_bytes(own)][: MAX_OWN_ADDRESSES[radio]]
        ignored = [own for own in named if own not in addresses]
        votes = _real(health.nearby_channels)[:HOPPED_CHANNELS] if radio == "wifi" else []
        widths = {wide.channel: wide for wide in health.nearby_widths if radio == "wifi" and wide.is_real()}
        dwell_s = dwell_for(health.tune_s if radio == "wifi" else None)
        return cls(addresses, ignored, votes, _real(health.channels), [*widths.values()], dwell_s)


def elected_channels(claims: Sequence[Claims]) -> list[int]:
    """The channels with most votes. Between equals, the one that monitors found busier leads."""
    votes = Counter(channel for claim in claims for channel in claim.channel_votes)
    ranks: Counter[int] = Counter()
    for claim in claims:
        ranks.update({channel: rank for rank, channel in enumerate(claim.channel_votes)})
    leaders = sorted(votes, key=lambda channel: (-votes[channel], ranks[channel], channel))[:HOPPED_CHANNELS]
    return [channel for channel in leaders if votes[channel] >= LEAST_SUPPORT * votes[leaders[0]]]


def elected_widths(claims: Sequence[Claims], channels: Sequence[int]) -> list[WideChannel]:
    """The widest use of each channel, which covers the narrower ones. Between equals, most votes win."""
    votes = Counter(wide for claim in claims for wide in claim.widths)
    ranked = sorted(votes, key=lambda wide: (wide.width_mhz, votes[wide], wide.centre_mhz))
    widest = {wide.channel: wide for wide in ranked}
    return [widest[channel] for channel in channels if channel in widest]


def common_dwell_s(claims: Sequence[Claims]) -> float:
    """Monitors hop in step, so all stay as long on each channel as the slowest adapter needs."""
    return max((claim.dwell_s for claim in claims), default=DWELLS_S[0])


def channels_in_use(claims: Sequence[Claims], ordered: Sequence[int]) -> frozenset[int]:
    """The channels that a monitor must listen on for its silence to be evidence.

    One that the site did not order counts only if half the monitors are on it. Otherwise a single monitor
    could void the silence of all the others.
    """
    listeners = Counter(channel for claim in claims for channel in claim.channels)
    half = sum(bool(claim.channels) for claim in claims) / 2
    return frozenset(channel for channel, count in listeners.items() if channel in ordered or count >= half)


def _real(channels: Sequence[int]) -> list[int]:
    return [channel for channel in dict.fromkeys(channels) if channel_at(frequency_mhz(channel)) == channel]
