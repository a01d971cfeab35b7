"""A simulated surveyor, who goes wherever the visitor marks on the plan during a walk."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

import numpy as np
import shapely

from roomprint.demo.monitors import SimulatedMonitors
from roomprint.demo.site import ENROLLED, RADIO, SURVEY_TAG
from roomprint.science.simulation import FLOORS, Building, Crowd, Place
from roomprint.science.simulation.plan import ROOMS
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import ConflictError, NotFoundError
from roomprint_shared.walks import Mark, Scan, Scans, Walk


class Surveyor:
    """Moves the survey tag to a walk's marks or, in a beacon walk, sends scans from them."""

    def __init__(
        self, building: Building, crowd: Crowd, monitors: SimulatedMonitors, admin: SiteClient, seed: int
    ) -> None:
        self._building = building
        self._crowd = crowd
        self._monitors = monitors
        self._admin = admin
        self._random = np.random.default_rng([seed, 1])
        self._followed: set[tuple[int, str]] = set()
        crowd.hold(ENROLLED[SURVEY_TAG], ROOMS["reception"].centre)

    def follow(self) -> None:
        """Act on the open walks' marks. Called once a second."""
        for entry in self._admin.call("GET", "/walks", state="open")["walks"]:
            walk = Walk.model_validate(entry)
            if walk.radio == RADIO and walk.marks:
                with suppress(ConflictError, NotFoundError):  # the walk has just ended
                    self._follow(walk)

    def _follow(self, walk: Walk) -> None:
        mark = walk.marks[-1]
        place = self._place_of(mark)
        if walk.device is None:
            self._scan_last_move(walk)
            if place and mark.kind == "stay":
                self._scan(walk, [place], [0.0])
        elif place and (address := ENROLLED.get(walk.device)):
            # Where a move leads is not known until its next mark, and levels from its start would mislead.
            self._crowd.hold(address, place, sending=mark.kind != "move")

    def _scan_last_move(self, walk: Walk) -> None:
        """Scan along a move once it has ended, and date the scans back."""
        if len(walk.marks) < 2:
            return
        first, last = walk.marks[-2:]
        if first.kind != "move" or (walk.id, first.id) in self._followed:
            return
        self._followed.add((walk.id, first.id))
        start, end = self._place_of(first), self._place_of(last)
        if start and end and start.floor == end.floor:
            shares = np.linspace(0, 1, min(int(first.age - last.age), 300) + 2)[1:-1]
            xy = np.array(start[1:]) + np.outer(shares, np.subtract(end[1:], start[1:]))
            ages = first.age + shares * (last.age - first.age)
            self._scan(walk, [Place(start.floor, x, y) for x, y in xy], ages.tolist())

    def _scan(self, walk: Walk, places: Sequence[Place], ages: Sequence[float]) -> None:
        beaconing = {monitor.name for monitor in self._monitors.beaconing}
        scans = []
        for levels, age in zip(self._building.fingerprints(places, self._random), ages, strict=True):
            pairs = zip(self._building.monitors, levels.tolist(), strict=True)
            if rssi := {name: round(dbm) for name, dbm in pairs if name in beaconing and np.isfinite(dbm)}:
                scans.append(Scan(id=uuid4().hex, age=age, rssi=rssi))
        if scans:
            body = Scans(surveyor="simulated surveyor", scans=scans)
            self._admin.call("POST", f"/walks/{walk.id}/scans", body.model_dump())

    def _place_of(self, mark: Mark) -> Place | None:
        """Where a mark is in the simulated building, by the zones as the visitor has them now."""
        floor, x, y = mark.floor, mark.x, mark.y
        if mark.zone and None in (floor, x):
            zones = {zone["name"]: zone for zone in self._admin.call("GET", "/zones")["zones"]}
            zone = zones.get(mark.zone, {})
            floor = floor or zone.get("floor")
            if x is None and zone.get("polygon"):
                x, y = self._somewhere_in(shapely.Polygon(zone["polygon"]))
            elif x is None and mark.zone in ROOMS:  # nothing is drawn, but the building has such a room
                return ROOMS[mark.zone].anywhere(self._random)
        return Place(floor, x, y) if floor in FLOORS and x is not None and y is not None else None

    def _somewhere_in(self, shape: shapely.Polygon) -> tuple[float, float]:
        """A surveyor who names only the zone strolls about in it."""
        x, y = self._random.uniform(shape.bounds[:2], shape.bounds[2:])
        inside = shapely.Point(x, y) if shapely.contains_xy(shape, x, y) else shape.representative_point()
        return inside.x, inside.y
