"""Simulated monitors. Each has its own token, posts a batch a second, and obeys the orders in the answer."""

from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np

from roomprint.demo.site import RADIO
from roomprint.science.data.fingerprints import Readings, heard
from roomprint.science.simulation import Building, Place
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import (
    ForbiddenError,
    NotFoundError,
    OverloadedError,
    UnauthorizedError,
)
from roomprint_shared.wire import Batch, Health, Orders, Reading, Receipt


@dataclass
class SimulatedMonitor:
    """One monitor, with the orders that the server last gave it."""

    name: str
    address: str
    place: Place
    token: str
    orders: Orders = field(default_factory=Orders)


class SimulatedMonitors:
    """All of the building's monitors. `tokens` has each one's token, by name."""

    def __init__(self, building: Building, client: SiteClient, tokens: dict[str, str], seed: int) -> None:
        self._building = building
        self._client = client
        self._random = np.random.default_rng(seed)
        self.all = [
            SimulatedMonitor(name, f"c2:72:70:00:00:{number:02x}", place, tokens[name])
            for number, (name, place) in enumerate(
                zip(building.monitors, building.monitor_places, strict=True)
            )
        ]

    @property
    def beaconing(self) -> list[SimulatedMonitor]:
        """The monitors that the server has told to beacon."""
        return [monitor for monitor in self.all if monitor.orders.mode == "beacon"]

    def report(self, frames: Readings, now: float) -> None:
        """Post what each monitor caught of these frames, and of the monitors that beacon."""
        beacons = self.beaconing
        beacon_levels = self._building.fingerprints([beacon.place for beacon in beacons], self._random)
        for monitor, levels in zip(self.all, beacon_levels.T, strict=True):
            readings: list[Reading] = []
            if monitor.orders.mode == "capture":
                mine = np.flatnonzero(frames.monitor == monitor.name)
                readings += (
                    Reading(address=str(address), rssi=float(rssi), age=float(now - time), random=True)
                    for address, rssi, time in zip(
                        frames.device[mine], frames.rssi[mine], frames.time[mine], strict=True
                    )
                )
                readings += (
                    Reading(
                        address=beacons[at].address, rssi=round(levels[at]), beacon=beacons[at].orders.beacon
                    )
                    for at in np.flatnonzero(heard(levels))
                )
            self._post(monitor, readings)

    def _post(self, monitor: SimulatedMonitor, readings: list[Reading]) -> None:
        mode = monitor.orders.mode
        health = Health(
            mode=mode,
            listening=mode == "capture",
            addresses=[monitor.address],
            frames_per_s=len(readings),
            version="simulated",
        )
        batch = Batch(monitor=monitor.name, radio=RADIO, batch=uuid4().hex, readings=readings, health=health)
        signed = {"Authorization": f"Bearer {monitor.token}"}
        try:
            answer = self._client.request("POST", "/readings", json=batch.model_dump(), headers=signed)
        except (UnauthorizedError, ForbiddenError, NotFoundError, OverloadedError):
            return  # the visitor has deleted it or revoked its token, and sees it go down as a real one would
        monitor.orders = Receipt.model_validate(answer.json())
