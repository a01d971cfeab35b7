"""Frames for tests, built by scapy so that the decoder is checked against another implementation."""

import struct

from scapy.layers import bluetooth as bt
from scapy.layers.bluetooth4LE import BTLE, BTLE_ADV
from scapy.layers.dot11 import Dot11, Dot11Elt, Dot11ProbeReq, RadioTap

PHONE, ROUTER, MONITOR = "a4:11:22:33:44:55", "10:20:30:40:50:60", "02:72:70:00:00:07"
EVERYONE = "ff:ff:ff:ff:ff:ff"
IBEACON = "ibeacon:00010203-0405-0607-0809-0a0b0c0d0e0f:1:2"
IBEACON_DATA = bytes.fromhex("0201061aff4c000215") + bytes(range(16)) + bytes.fromhex("00010002c5")
EDDYSTONE = f"eddystone:{'ab' * 10}:{'cd' * 6}"
EDDYSTONE_DATA = bytes.fromhex(f"0303aafe1716aafe00c5{'ab' * 10}{'cd' * 6}0000")


def radiotap(rssi=-61, mhz=2437, **fields):
    present = "TSFT+Flags+Rate+Channel+dBm_AntSignal+Antenna+RXFlags"
    return RadioTap(present=present, dBm_AntSignal=rssi, ChannelFrequency=mhz, **fields)


def probe(sender=PHONE, header=None):
    frame = Dot11(type=0, subtype=4, addr1=EVERYONE, addr2=sender, addr3=EVERYONE)
    return bytes((header or radiotap()) / frame / Dot11ProbeReq() / Dot11Elt(ID=0, info="a private name"))


def wifi(kind, subtype, sender, direction=0, payload=b"a private payload"):
    frame = Dot11(type=kind, subtype=subtype, FCfield=direction, addr1=ROUTER, addr2=sender, addr3=ROUTER)
    return bytes(radiotap() / frame / payload)


def control(subtype, sender, receiver):
    """A control frame with both addresses, and the start of a block ack's body."""
    addresses = bytes.fromhex((receiver + sender).replace(":", ""))
    return bytes(radiotap() / Dot11(type=1, subtype=subtype))[: len(radiotap()) + 4] + addresses + b"\x04\0"


def _event(kind, reports):
    return bytes(bt.HCI_Event_Hdr() / bt.HCI_Event_LE_Meta() / kind(reports=reports))


def legacy(*reports):
    """Each report is (address, is random, rssi, data)."""
    built = [
        bt.HCI_LE_Meta_Advertising_Report(
            addr=address, addr_type=int(random), rssi=rssi, data=[data], len=len(data)
        )
        for address, random, rssi, data in reports
    ]
    return _event(bt.HCI_LE_Meta_Advertising_Reports, built)


def extended(*reports):
    built = [
        bt.HCI_LE_Meta_Extended_Advertising_Report(
            addr=address, addr_type=int(random), rssi=rssi, data=[data], data_length=len(data)
        )
        for address, random, rssi, data in reports
    ]
    return _event(bt.HCI_LE_Meta_Extended_Advertising_Reports, built)


def ppi(frame=None, link_type=105, rssi=-61, flags=0, aligned=False):
    """A PPI packet, with a field of odd length before the one that holds the level."""
    fields = struct.pack("<HH3s", 40_000, 3, b"odd") + bytes(aligned)
    fields += struct.pack("<HHQHHHH2xbb", 2, 20, 0, flags, 2, 2437, 0xA0, rssi, -95)
    frame = frame or probe()[len(radiotap()) :]
    return struct.pack("<BBHI", 0, aligned, 8 + len(fields), link_type) + fields + frame


def advert(address, data=b"", kind=0, random=False, coded=False):
    """A link-layer packet with its CRC. Kind 7 is extended, and has no address if that is None."""
    sender = bytes.fromhex((address or "").replace(":", ""))[::-1]
    if kind == 7:
        sender = bytes([len(sender) + 3, 0x08 | bool(address)]) + sender + b"\x01\x20"
    packet = bytes(
        BTLE() / BTLE_ADV(PDU_type=kind, TxAdd=random, Length=len(sender + data)) / (sender + data)
    )
    return packet[:4] + bytes(coded) + packet[4:]


def sniffed(packet, rssi=-70, flags=0x0C13):
    """Link type 256. By default the level is valid, and the CRC was checked and found right."""
    return struct.pack("<BbbBIH", 0, rssi, -128, 0, 0x8E89BED6, flags) + packet


def nordic(packet, rssi=-70, flags=1, version=3, kind=None):
    payload = struct.pack("<BBBBHI", 10, flags, 37, -rssi, 0, 1_000) + packet
    lengths = bytes([6, len(payload)]) if version == 1 else struct.pack("<H", len(payload))
    return b"\0" + lengths + struct.pack("<BHB", version, 1, kind or (2 if version == 3 else 6)) + payload
