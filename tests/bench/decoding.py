"""Frames decoded per CPU second, against scapy's full dissection of the same frames.

python -m tests.bench.decoding
"""

import sys
import time

from scapy.layers.bluetooth import HCI_Event_Hdr
from scapy.layers.dot11 import RadioTap
from scapy.utils import RawPcapReader

from roomprint_agent.frames.ble import decode_ble
from roomprint_agent.frames.wifi import decode_wifi
from tests.agent import frames
from tests.reference import REFERENCE

TARGET = 100
REAL_PROBES = REFERENCE / "captures" / "brno-sc6-61_2024-02-08_anonymized.pcap"


def per_second(decode, packets):
    """The best of five runs."""
    rates = []
    for _ in range(5):
        start, count = time.process_time(), 0
        while (spent := time.process_time() - start) < 0.3:
            for packet in packets:
                decode(packet)
            count += len(packets)
        rates.append(count / spent)
    return max(rates)


def main():
    senders = [f"a4:00:00:00:00:{number:02x}" for number in range(100)]
    data = [frames.IBEACON_DATA, *[b"\x02\x01\x06\x07\xff\x4c\x00\x10\x02\x0b\x00"] * 3]
    made_up = [frame for each in senders for frame in (frames.probe(each), frames.wifi(2, 8, each, 0x41))]
    reports = [frames.legacy((each, True, -70, data[at % 4])) for at, each in enumerate(senders)]
    cases = {
        "Wi-Fi, made-up probes and data": (decode_wifi, RadioTap, made_up),
        "BLE, made-up, a quarter iBeacons": (decode_ble, HCI_Event_Hdr, reports),
    }
    if REAL_PROBES.exists():
        with RawPcapReader(str(REAL_PROBES)) as reader:
            cases["Wi-Fi, real probes"] = (decode_wifi, RadioTap, [frame for frame, _ in reader][::40])
    ratios = []
    for name, (ours, scapy, packets) in cases.items():
        fast, slow = per_second(ours, packets), per_second(scapy, packets)
        ratios.append(fast / slow)
        print(f"{name}: {fast:,.0f}/s; scapy {slow:,.0f}/s; {fast / slow:.0f} times")
    sys.exit(min(ratios) < TARGET and f"under the target of {TARGET} times")


if __name__ == "__main__":
    main()
