"""Gathers what a radio heard into the readings of one batch."""

from collections.abc import Iterable
from typing import Final

from roomprint_agent.frames.heard import Heard
from roomprint_shared.batteries import Battery, with_battery
from roomprint_shared.wire import Reading, is_possible

# A tag that advertises every 100 ms is sent whole. More readings than this say little more.
DEVICE_READINGS: Final = 10
# About 60 kB of JSON. Past this, every device is cut to one reading, so that none is left out.
BATCH_READINGS: Final = 1_000
# Bounds memory under a flood of made-up addresses; no building has this many devices in earshot.
MAX_DEVICES: Final = 10_000

_Sender = tuple[str, int | None, bool | None, str | None]


class Tally:
    """Keeps every reading while traffic is light, and each device's mean when it is heavy.

    Channels are summarised apart, since bands must not be mixed.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._senders: dict[_Sender, tuple[list[float], list[float]]] = {}
        self._batteries: dict[_Sender, Battery] = {}

    def add(self, heard: Iterable[Heard], time: float) -> None:
        """Record what was heard at this uptime, leaving out impossible levels."""
        senders = self._senders
        for address, rssi, channel, random, beacon, battery in heard:
            if not is_possible(rssi):
                continue
            sender = (address, channel, random, beacon)
            if known := senders.get(sender):
                known[0].append(rssi)
                known[1].append(time)
            elif len(senders) < MAX_DEVICES:
                senders[sender] = ([rssi], [time])
            else:
                self.dropped += 1
                continue
            if battery:
                self._batteries[sender] = battery

    def take(self, now: float) -> list[Reading]:
        """The readings since the last call, with their ages at `now`."""
        senders, self._senders = self._senders, {}
        batteries, self._batteries = self._batteries, {}
        unsummarised = sum(
            len(levels) if len(levels) <= DEVICE_READINGS else 1 for levels, _ in senders.values()
        )
        most = DEVICE_READINGS if unsummarised <= BATCH_READINGS else 1
        readings: list[Reading] = []
        for sender, (levels, times) in senders.items():
            if len(levels) > most:
                levels, times = [round(sum(levels) / len(levels), 1)], [sum(times) / len(times)]
            for rssi, time in zip(levels, times, strict=True):
                readings.append(_reading(sender, rssi, now - time))
            with_battery(readings[-1], batteries.get(sender))
        return readings


def _reading(sender: _Sender, rssi: float, age_s: float) -> Reading:
    address, channel, random, beacon = sender
    reading: Reading = {"address": address, "rssi": rssi, "age": age_s}
    if channel is not None:
        reading["channel"] = channel
    if random is not None:
        reading["random"] = random
    if beacon is not None:
        reading["beacon"] = beacon
    return reading
