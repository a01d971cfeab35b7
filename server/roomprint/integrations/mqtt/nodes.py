"""One node's messages, gathered into a batch a second. No I/O and no clock."""

import math
from typing import Final

from roomprint.integrations.mqtt.adjustments import Adjustment
from roomprint.integrations.mqtt.reports import Firmware, Report
from roomprint.integrations.peers import LISTENING
from roomprint.science.tracking.monitors import SLOWEST_CADENCE_S
from roomprint_shared.batteries import battery_in, with_battery
from roomprint_shared.wire import Health, Reading

# An ESP32 keeps track of some hundreds of devices at most. More in one second is a flood.
MAX_DEVICES: Final = 1_000
HEARTBEAT_S: Final = 5.0
FASTEST_CADENCE_S: Final = 2.0
# A device's longest wait is forgotten by half in this time, so that a new setting is followed.
HALF_LIFE_S: Final = 60.0

# With no problem named, a short outage makes no monitor_down events.
_CUT_OFF: Final = LISTENING.model_copy(update={"listening": False})
_OFFLINE: Final = _CUT_OFF.model_copy(
    update={"problem": "the broker says that it is offline", "fix": "check its power and its network"}
)


class Cadence:
    """How long a device that is well heard must wait to be reported again.

    Gateways scan in bursts, and some repeat a device many times within one, so the time between messages
    says nothing.
    """

    def __init__(self) -> None:
        self._devices: dict[int, tuple[float, float]] = {}  # by hash: last heard, and longest wait
        self._seconds = SLOWEST_CADENCE_S

    def hear(self, address: str, now: float) -> None:
        """Note that a device was reported."""
        key = hash(address)
        if key in self._devices:
            last, longest_s = self._devices[key]
            self._devices[key] = now, max(now - last, longest_s * 0.5 ** ((now - last) / HALF_LIFE_S))
        elif len(self._devices) < MAX_DEVICES:
            self._devices[key] = now, 0

    def seconds(self, now: float) -> float:
        """The lower quartile of the devices' longest recent waits."""
        self._devices = {key: of for key, of in self._devices.items() if now - of[0] <= SLOWEST_CADENCE_S}
        if waits := sorted(wait_s for _, wait_s in self._devices.values() if wait_s):
            # Devices that are far away or advertise seldom wait for longer than the gateway makes them.
            self._seconds = min(max(waits[len(waits) // 4], FASTEST_CADENCE_S), SLOWEST_CADENCE_S)
        return self._seconds


class Node:
    """A node's health, and the readings that wait for its next batch."""

    def __init__(self, firmware: Firmware, now: float, adjustment_db: float | None) -> None:
        self.firmware = firmware
        self.addresses: list[str] = []  # its own, as other nodes have heard it
        self.needs_zone = firmware.NAMED_AFTER_ROOMS  # until its monitor has been offered its name as one
        self.adjustment = None if adjustment_db is None else Adjustment(adjustment_db)
        self._frames: tuple[int, float] | None = None  # its last count, and when that came
        self._frames_per_s = 0.0
        self._cadence = Cadence()
        self._readings: dict[str, tuple[Reading, float]] = {}
        self._health = LISTENING
        self._last_message, self._last_batch = now, -math.inf

    def take(self, report: Report, now: float) -> bool:
        """False if there is no room for its reading."""
        self._become(_OFFLINE if report.online is False else LISTENING)
        self._last_message = now
        if report.frames is not None:
            self._count_frames(report.frames, now)
        if reading := report.reading:
            if len(self._readings) >= MAX_DEVICES and reading["address"] not in self._readings:
                return False
            if report.adjustment_db is not None:
                self.adjustment = self.adjustment or Adjustment(report.adjustment_db)
                reading["rssi"] = self.adjustment.undone(
                    reading["address"], reading["rssi"], report.adjustment_db, now
                )
            # A beacon gives its battery level in one frame of many, which the next must not wipe out.
            if (earlier := self._readings.get(reading["address"])) and not battery_in(reading):
                with_battery(reading, battery_in(earlier[0]))
            self._readings[reading["address"]] = reading, now
            if self.firmware.CADENCE_S is None:
                self._cadence.hear(reading["address"], now)
        return True

    def cut_off(self) -> None:
        """It may be well, but nothing of it reaches us."""
        self._become(_CUT_OFF)

    def has_stopped(self, now: float) -> bool:
        """A retained "online" outlives a node that died while the broker was down, so silence counts too."""
        said_so = not self._health.listening and math.isfinite(self._last_batch)
        return said_so or now - self._last_message > self.firmware.QUIET_AFTER_S

    def is_due(self, now: float) -> bool:
        """Whether it has readings to send, or needs a heartbeat."""
        return bool(self._readings) or now - self._last_batch >= HEARTBEAT_S

    def batch(self, now: float) -> tuple[list[Reading], Health, float]:
        """The readings since the last batch, its health and its cadence."""
        gathered, self._readings, self._last_batch = self._readings.values(), {}, now
        readings: list[Reading] = [{**reading, "age": max(now - time, 0)} for reading, time in gathered]
        health = self._health.model_copy(
            update={"addresses": self.addresses, "frames_per_s": self._frames_per_s}
        )
        return readings, health, self.firmware.CADENCE_S or self._cadence.seconds(now)

    def _count_frames(self, frames: int, now: float) -> None:
        before, then = self._frames or (frames, now)
        heard = frames - before if frames >= before else frames  # it starts again when the node does
        self._frames, self._frames_per_s = (frames, now), heard / max(now - then, 1)

    def _become(self, health: Health) -> None:
        if health is not self._health:
            self._health, self._last_batch = health, -math.inf
