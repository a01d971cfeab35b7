"""The demo's second-by-second loop."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Final

from roomprint.demo.alerts import set_up_alerts
from roomprint.demo.display import Moment
from roomprint.demo.monitors import SimulatedMonitors
from roomprint.demo.site import ENROLLED, STRANGERS, set_up
from roomprint.demo.surveyor import Surveyor
from roomprint.science.simulation import Building
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import NotFoundError

# Restless, so that there is something to see within seconds.
MEAN_STAY_S: Final = 20


class Show:
    """Sets the site up, and then simulates its monitors, devices and surveyor."""

    def __init__(self, admin: SiteClient, seed: int = 0, *, surveyed: bool = True) -> None:
        building = Building()
        self._admin = admin
        self._crowd = building.crowd([*ENROLLED.values(), *STRANGERS], seed, mean_stay_s=MEAN_STAY_S)
        tokens = set_up(admin, building, surveyed=surveyed)
        set_up_alerts(admin)
        self._monitors = SimulatedMonitors(building, admin, tokens, seed)
        self._surveyor = Surveyor(building, self._crowd, self._monitors, admin, seed)

    def moments(self) -> Iterator[Moment]:
        """Advance the simulation in real time, yielding once a second for ever."""
        for second in count(1):
            due = time.monotonic() + 1
            self._surveyor.follow()
            self._monitors.report(self._crowd.step(), self._crowd.time)
            time.sleep(max(0, due - time.monotonic()))
            yield self._look(second)

    def _look(self, second: int) -> Moment:
        estimates = {}
        for device in ENROLLED:
            with suppress(NotFoundError):  # the visitor may have deleted it
                estimates[device] = self._admin.call("GET", f"/devices/{device}/estimate")
        counts = {row["zone"]: row["devices"] for row in self._admin.call("GET", "/occupancy")["zones"]}
        true_zones = {device: self._crowd.carriers[address].zone for device, address in ENROLLED.items()}
        return Moment(second, estimates, counts, true_zones)
