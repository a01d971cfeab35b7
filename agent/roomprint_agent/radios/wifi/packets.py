"""Packet sockets on an interface in monitor mode."""

from scapy.arch.linux import L2Socket
from scapy.config import conf
from scapy.data import ARPHRD_IEEE80211_RADIOTAP, ETH_P_ALL
from scapy.packet import Raw


def packet_socket(interface: str, *, receiving: bool = True) -> L2Socket:
    """Frames are read from its `ins` as bytes, so scapy's 802.11 layers need not be in memory."""
    conf.l2types.num2layer.setdefault(ARPHRD_IEEE80211_RADIOTAP, Raw)
    return L2Socket(interface, type=ETH_P_ALL if receiving else 0, promisc=False)
