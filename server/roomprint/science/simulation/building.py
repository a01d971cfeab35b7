"""The building with its monitors, and the surveys and recordings that can be made in it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import NOT_HEARD, Floats, Levels, Names, Readings, heard
from roomprint.science.data.layout import Point
from roomprint.science.data.survey import Survey
from roomprint.science.data.tracks import Track
from roomprint.science.simulation import plan
from roomprint.science.simulation.crowd import POWER_SPREAD_DB, Crowd
from roomprint.science.simulation.plan import Place
from roomprint.science.simulation.radio import Radio, received

SURVEY_START: Final = 1_700_000_000.0
WALK_START: Final = SURVEY_START + 30 * 86_400
MONITOR_GAIN_DB: Final = 1.5
# The surveyor's body shades some monitors, and which ones changes at every point.
BODY_SHADOW_DB: Final = 1.5
FRAMES_PER_FINGERPRINT: Final = 4
_FINGERPRINT_S: Final = 3


@dataclass(frozen=True, eq=False)
class Truth:
    """Where each device really was at each whole second."""

    time: Floats  # (seconds,)
    devices: tuple[str, ...]
    zone: Names  # (seconds, devices)
    floor: Names  # (seconds, devices)
    xy: Floats  # (seconds, devices, 2)

    def zone_of(self, device: str, time: float) -> str:
        """The device's true zone at the first whole second from `time` on."""
        second = min(int(np.searchsorted(self.time, time)), len(self.time) - 1)
        return str(self.zone[second, self.devices.index(device)])

    def to_track(self) -> Track:
        """A row for each second and device, as `score_track` takes it."""
        time, device = np.repeat(self.time, len(self.devices)), np.tile(self.devices, len(self.time))
        return Track(time, device, self.zone.ravel(), self.xy.reshape(-1, 2))


class Building:
    """Fourteen zones and twelve monitors on two floors. The seed sets its shadows and its monitors' gains."""

    def __init__(self, seed: int = 0) -> None:
        self.layout = plan.LAYOUT
        self.monitors = tuple(placement.monitor for placement in self.layout.monitors)
        self.monitor_places = tuple(Place(at.floor, at.x, at.y) for at in self.layout.monitors)
        self.radio = Radio(seed)
        self._gains_db = np.random.default_rng([seed, 1]).normal(0, MONITOR_GAIN_DB, len(self.monitors))

    def walls(self, floor: str) -> list[tuple[Point, Point]]:
        """A floor's walls, each as its two ends in metres."""
        return plan.walls(floor)

    def mean_levels(self, places: Sequence[Place]) -> Floats:
        """The mean dBm of an ordinary device at each place, as (places, monitors)."""
        return self.radio.mean_levels(places, self.monitor_places) + self._gains_db

    def fingerprints(
        self, places: Sequence[Place], random: np.random.Generator, power_db: Floats | float = 0.0
    ) -> Levels:
        """One fingerprint from each place: at each monitor, the mean of the few frames that it decoded."""
        mean_dbm = self.mean_levels(places) + power_db
        frames = received(np.repeat(mean_dbm[None], FRAMES_PER_FINGERPRINT, axis=0), random)
        count = heard(frames).sum(axis=0)
        total = frames.sum(axis=0, where=heard(frames))
        return np.where(count, (total / np.maximum(count, 1)).round(1), NOT_HEARD).astype(np.float32)

    def survey(self, seed: int = 0, *, visits: int = 3, points: int = 4, repeats: int = 3) -> Survey:
        """Each zone visited `visits` times, an hour apart and with another device each time.

        On a visit the surveyor stands at `points` places, and takes `repeats` fingerprints at each.
        """
        random = np.random.default_rng([seed, 2])
        stops = [room for room in plan.ROOMS.values() for _ in range(points)]
        hours = len(stops) * repeats * _FINGERPRINT_S // 3_600 + 2
        parts = []
        for visit in range(visits):
            spots = [room.anywhere(random) for room in stops]
            places = [Place(floor, round(x, 2), round(y, 2)) for floor, x, y in spots for _ in range(repeats)]
            body_db = random.normal(0, BODY_SHADOW_DB, (len(stops), len(self.monitors)))
            power_db = random.uniform(-POWER_SPREAD_DB, POWER_SPREAD_DB) / 2
            part = Survey.from_levels(
                self.monitors,
                self.fingerprints(places, random, power_db + np.repeat(body_db, repeats, axis=0)),
                zone=np.repeat([room.name for room in stops], repeats),
                floor=[place.floor for place in places],
                xy=[place[1:] for place in places],
                device=f"surveyor-{visit + 1}",
                time=SURVEY_START + visit * hours * 3_600 + _FINGERPRINT_S * np.arange(len(places)),
                row=visit * len(places) + np.arange(1, len(places) + 1),
            )
            parts.append(part)
        return Survey.joined(parts)

    def crowd(
        self,
        devices: int | Sequence[str],
        seed: int = 0,
        *,
        start: float = WALK_START,
        mean_stay_s: float = 40.0,
    ) -> Crowd:
        """Devices, given by number or by name, that move about for as long as they are stepped."""
        names = [f"tag-{index + 1}" for index in range(devices)] if isinstance(devices, int) else devices
        return Crowd(names, self.mean_levels, seed=seed, start=start, mean_stay_s=mean_stay_s)

    def walk(
        self,
        devices: int | Sequence[str],
        seconds: int,
        seed: int = 0,
        *,
        start: float = WALK_START,
        mean_stay_s: float = 40.0,
    ) -> tuple[Readings, Truth]:
        """A recording of a crowd, and where its devices were."""
        crowd = self.crowd(devices, seed, start=start, mean_stay_s=mean_stay_s)
        steps, places, zones = [], [], []
        for _ in range(seconds):
            steps.append(crowd.step())
            places.append([carrier.place for carrier in crowd.carriers.values()])
            zones.append([carrier.zone for carrier in crowd.carriers.values()])
        columns = (
            np.concatenate([getattr(step, field.name) for step in steps]) for field in fields(Readings)
        )
        return Readings(*columns), Truth(
            time=start + np.arange(1.0, seconds + 1),
            devices=tuple(crowd.carriers),
            zone=np.array(zones),
            floor=np.array([[place.floor for place in second] for second in places]),
            xy=np.array([[place[1:] for place in second] for second in places]),
        )
