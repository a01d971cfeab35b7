"""Reads what `iw` prints."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple

from pydantic import ValidationError

from roomprint_shared.addresses import BEACON_BSSID_PREFIX
from roomprint_shared.channels import SIX_GHZ_OFFSET, band_of, channel_at, frequency_mhz
from roomprint_shared.wire import WideChannel

# An access point fainter than this serves clients in some other building.
_NEARBY_DBM: Final = -85
_CHANNELS_IN_40_MHZ: Final = 8


class Abilities(NamedTuple):
    """What an adapter can do, within the present regulatory domain."""

    modes: frozenset[str]
    channels: frozenset[int]
    transmit_channels: frozenset[int]


class AccessPoint(NamedTuple):
    """One result of a scan: its BSSID, primary channel, level in dBm, and any width above 20 MHz."""

    address: str
    channel: int
    rssi: float
    wide: WideChannel | None = None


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
            found.append(AccessPoint(section[:17], channel, float(level[1]), _width(section, channel)))
    return found


def _width(section: str, channel: int) -> WideChannel | None:
    """From the HE, VHT or HT operation element (IEEE 802.11-2020, 9.4.2.56 and 9.4.2.158)."""

    def field(pattern: str) -> str:
        found = re.search(rf"^\t\t+(?: \* )?{pattern}", section, re.MULTILINE)
        return found[1] if found else ""

    if band_of(channel) == "6":
        width_mhz = int(field(r"Channel Width: (\d+)") or 20)
        first, second = (int(field(rf"Center Frequency Segment {n}: (\d+)") or 0) for n in (0, 1))
        centre_mhz = frequency_mhz(SIX_GHZ_OFFSET + first)
    elif band_of(channel) == "5" and (code := field(r"channel width: ([123]) ")):
        width_mhz = 160 if code == "2" else 80
        first, second = (int(field(rf"center freq segment {n}: (\d+)") or 0) for n in (1, 2))
        centre_mhz = frequency_mhz(first)
    else:
        side = {"above": 1, "below": -1}.get(field(r"secondary channel offset: (\w+)"), 0)
        width_mhz, first, second = 40 if side and field("STA channel width: (any)") else 20, 0, 0
        centre_mhz = frequency_mhz(channel) + 10 * side
    if abs(second - first) == _CHANNELS_IN_40_MHZ:  # the second is then the middle of 160 MHz
        width_mhz, centre_mhz = 160, centre_mhz + 5 * (second - first)
    try:
        wide = WideChannel(channel=channel, width_mhz=width_mhz, centre_mhz=centre_mhz)
    except ValidationError:  # 20 MHz, or nonsense
        return None
    return wide if wide.is_real() else None


def busiest_channels(access_points: Iterable[AccessPoint]) -> list[int]:
    """Nearby access points' channels, busiest first. Loud ones weigh more, as they serve this building."""
    weights: Counter[int] = Counter()
    for each in filter(_is_nearby, access_points):
        weights[each.channel] += round(each.rssi - _NEARBY_DBM)
    return [channel for channel, _ in weights.most_common()]


def widest_channels(access_points: Iterable[AccessPoint]) -> list[WideChannel]:
    """For each channel with a nearby access point above 20 MHz, the widest; between equals, the loudest."""
    loudest_last = sorted(filter(_is_nearby, access_points), key=lambda each: each.rssi)
    widest_last = sorted((each.wide for each in loudest_last if each.wide), key=lambda wide: wide.width_mhz)
    return [wide for _, wide in sorted({wide.channel: wide for wide in widest_last}.items())]


def _is_nearby(access_point: AccessPoint) -> bool:
    return access_point.rssi > _NEARBY_DBM and not access_point.address.startswith(BEACON_BSSID_PREFIX)
