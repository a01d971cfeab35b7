"""Devices that stay in a room for a while, walk to another, and send frames in bursts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Readings, heard
from roomprint.science.simulation.plan import LAYOUT, ROOMS, Place, room_at, route
from roomprint.science.simulation.radio import received

WALKING_M_PER_S: Final = 1.2
STAIRS_S: Final = 4
# Transmit powers and antennas differ by up to this much either way.
POWER_SPREAD_DB: Final = 6.0
FRAMES_PER_BURST_S: Final = 2.5
MEAN_BURST_S: Final = 6.0
MEAN_QUIET_S: Final = 2.0
_DESTINATIONS: Final = [room for room in ROOMS.values() if room.door and "stairs" not in room.name]


@dataclass
class Carrier:
    """Whoever carries one device."""

    place: Place
    power_db: float
    wait_s: float
    way: list[Place] = field(default_factory=list)
    sending: bool = True
    held: bool = False

    @property
    def zone(self) -> str:
        """The name of the room that the carrier is in, or "" outside them all."""
        room = room_at(self.place)
        return room.name if room else ""

    def advance(self, metres: float) -> None:
        """Walk this far along the planned way, stopping early to climb the stairs."""
        while self.way and metres > 0:
            here, corner = self.place, self.way[0]
            gap_m = math.dist(here[1:], corner[1:])
            if gap_m > metres:
                share = metres / gap_m
                x, y = here.x + (corner.x - here.x) * share, here.y + (corner.y - here.y) * share
                self.place = Place(here.floor, x, y)
                return
            self.place = self.way.pop(0)
            if corner.floor != here.floor:
                self.wait_s = STAIRS_S
                return
            metres -= gap_m


class Crowd:
    """Steps through time a second at a time, without end. `Building.crowd` makes one."""

    def __init__(
        self,
        devices: Sequence[str],
        levels_at_monitors: Callable[[Sequence[Place]], Floats],
        *,
        seed: int,
        start: float,
        mean_stay_s: float,
    ) -> None:
        self.time = start
        self._levels_at_monitors = levels_at_monitors
        self._mean_stay_s = mean_stay_s
        self._random = random = np.random.default_rng([seed, 3])
        self._monitors = np.array([placement.monitor for placement in LAYOUT.monitors])
        self.carriers = {
            device: Carrier(
                self._somewhere(),
                power_db=random.uniform(-POWER_SPREAD_DB, POWER_SPREAD_DB),
                wait_s=self._stay_s() * random.random(),
            )
            for device in devices
        }

    def hold(self, device: str, place: Place, *, sending: bool = True) -> None:
        """Put a device in a place and keep it there, sending steadily as a survey tag does, or not at all."""
        carrier = self.carriers[device]
        carrier.place, carrier.way, carrier.held, carrier.sending = place, [], True, sending

    def step(self) -> Readings:
        """Move everyone on by a second, and return what the monitors heard during it."""
        for carrier in self.carriers.values():
            if carrier.held:
                continue
            self._move(carrier)
            if self._random.random() < 1 / (MEAN_BURST_S if carrier.sending else MEAN_QUIET_S):
                carrier.sending = not carrier.sending
        self.time += 1
        return self._frames()

    def _move(self, carrier: Carrier) -> None:
        if carrier.wait_s > 0:
            carrier.wait_s -= 1
            return
        carrier.way = carrier.way or route(carrier.place, self._somewhere(other_than=carrier.zone))
        carrier.advance(WALKING_M_PER_S)
        if not carrier.way:
            carrier.wait_s = self._stay_s()

    def _somewhere(self, other_than: str = "") -> Place:
        rooms = [room for room in _DESTINATIONS if room.name != other_than]
        return rooms[self._random.integers(len(rooms))].anywhere(self._random)

    def _stay_s(self) -> float:
        return self._mean_stay_s * self._random.uniform(0.5, 1.5)

    def _frames(self) -> Readings:
        carriers = list(self.carriers.values())
        rates = [FRAMES_PER_BURST_S * carrier.sending for carrier in carriers]
        senders = self._random.permutation(np.repeat(np.arange(len(carriers)), self._random.poisson(rates)))
        times = self.time - np.sort(self._random.integers(0, 1_000, len(senders)))[::-1] / 1_000
        mean_dbm = self._levels_at_monitors([carrier.place for carrier in carriers])
        mean_dbm += np.array([carrier.power_db for carrier in carriers])[:, None]
        rssi = received(mean_dbm[senders], self._random)
        frame, monitor = np.nonzero(heard(rssi))
        return Readings(
            time=times[frame],
            monitor=self._monitors[monitor],
            device=np.array(list(self.carriers), dtype=np.str_)[senders[frame]],
            rssi=rssi[frame, monitor],
            channel=np.zeros(len(frame), dtype=np.int64),
        )
