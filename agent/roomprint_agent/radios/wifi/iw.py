"""Reads what `iw` prints."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple

from roomprint_shared.addresses import BEACON_BSSID_PREFIX
from roomprint_shared.channels import channel_at

# An access point fainter than this serves clients in some other building.
_NEARBY_DBM: Final = -85


class Abilities(NamedTuple):
    """What an adapter can do, within the present regulatory domain."""

    modes: frozenset[str]
    channels: frozenset[int]
    transmit_channels: frozenset[int]


class AccessPoint(NamedTuple):
    """One result of a scan: its BSSID, channel number and level in dBm."""

    address: str
    channel: int
    rssi: float


def parse_abilities(phy_info: str) -> Abilities:
    """Read the output of `iw phy PHY info`."""
    listed = re.search(r"Supported interface modes:\n((?:\s+\* .*\n)+)", phy_info)
    modes = re.findall(r"\* (.*)", listed[1]) if listed else []
    limits = {
        channel: remarks
        for mhz, remarks in re.findall(r"\* (\d+)(?:\.0)? MHz \[\d+\](.*)", phy_info)
        if (channel := channel_at(int(mhz))) and "disabled" not in remarks
    }
    free = (channel for channel, remarks in limits.items() if not re.search("no IR|radar|passive", remarks))
    return Abilities(frozenset(modes), frozenset(limits), frozenset(free))


def parse_scan(scan: str) -> list[AccessPoint]:
    """Read the output of `iw dev DEV scan`, leaving out entries with no level or known channel."""
    found = []
    # iw escapes line breaks in network names, so a name cannot pose as one of these lines.
    for section in re.split(r"^BSS ", scan, flags=re.MULTILINE)[1:]:
        mhz = re.search(r"^\tfreq: (\d+)", section, re.MULTILINE)
        level = re.search(r"^\tsignal: (-[\d.]+) dBm", section, re.MULTILINE)
        if mhz and level and (channel := channel_at(int(mhz[1]))):
            found.append(AccessPoint(section[:17], channel, float(level[1])))
    return found


def busiest_channels(access_points: Iterable[AccessPoint]) -> list[int]:
    """Nearby access points' channels, busiest first. Loud ones weigh more, as they serve this building."""
    weights: Counter[int] = Counter()
    for address, channel, rssi in access_points:
        if rssi > _NEARBY_DBM and not address.startswith(BEACON_BSSID_PREFIX):
            weights[channel] += round(rssi - _NEARBY_DBM)
    return [channel for channel, _ in weights.most_common()]
