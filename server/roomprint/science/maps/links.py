"""What monitors learn by hearing each other: a first map, their gains, and who has moved or gone deaf.

`levels[i, j]` is what monitor i hears of monitor j, in dBm, with the usual marks for not heard and not
listening. Row i is thus the fingerprint that a surveyor would record while standing at monitor i.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
import shapely

from roomprint.science.data.fingerprints import (
    NOT_HEARD,
    NOT_LISTENING,
    Floats,
    Levels,
    Names,
    any_heard,
    ever_listening,
    heard,
)
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.spatial.path_loss import PathLoss, path_terms

GRID_M: Final = 1.5
MAX_POINTS_PER_ZONE: Final = 40
SENSITIVITY_DBM: Final = -96.0
# Fixed links repeat to 2 or 3 dB. When a quarter of a monitor's change by this much, it is no accident.
MOVED_DB: Final = 6.0
DEAF_DB: Final = 10.0

Finding = Literal["moved", "deaf"]


@dataclass(frozen=True, eq=False)
class Links:
    """The level in dBm of every path between two monitors, (listeners, senders)."""

    monitors: tuple[str, ...]
    levels: Levels

    @classmethod
    def of(cls, monitors: Sequence[str], readings: Sequence[tuple[str, str, float]]) -> "Links":
        """From (sender, listener, dBm). A monitor that nobody heard is taken not to have beaconed."""
        index = {name: number for number, name in enumerate(monitors)}
        samples: dict[tuple[int, int], list[float]] = {}
        for sender, listener, rssi in readings:
            if sender in index and listener in index:
                samples.setdefault((index[listener], index[sender]), []).append(rssi)
        levels = np.full((len(monitors), len(monitors)), NOT_HEARD, np.float32)
        for link, values in samples.items():
            levels[link] = np.median(values)
        levels[:, ~heard(levels).any(axis=0)] = NOT_LISTENING
        np.fill_diagonal(levels, NOT_LISTENING)
        return cls(tuple(monitors), levels)

    def readings(self) -> list[tuple[str, str, float]]:
        """One for each link that was heard: what `of` makes the same links from."""
        pairs = np.argwhere(heard(self.levels)).tolist()
        return [(self.monitors[j], self.monitors[i], round(float(self.levels[i, j]), 1)) for i, j in pairs]

    def among(self, monitors: Sequence[str]) -> "Links":
        """The links between these monitors only, in their order."""
        chosen = [self.monitors.index(name) for name in monitors]
        return Links(tuple(monitors), self.levels[np.ix_(chosen, chosen)])


def gains(links: Links) -> dict[str, float]:
    """How much louder each monitor hears than it is heard, against the average monitor.

    A path loses the same both ways, so the difference between its two directions is the radios' alone,
    whatever walls lie between. It is just what separates a survey of beaconing monitors from live readings.
    """
    both = heard(links.levels) & heard(links.levels.T)
    levels = np.where(both, links.levels, 0)
    laplacian = np.diag(both.sum(axis=1)) - both
    solved = np.linalg.lstsq(laplacian, (levels - levels.T).sum(axis=1))[0]
    found = zip(links.monitors, solved.tolist(), laplacian.diagonal(), strict=True)
    return {name: round(gain, 1) for name, gain, linked in found if linked}


def first_survey(links: Links, layout: Layout) -> Survey:
    """A row at each placed monitor, and virtual rows over the drawn zones from the fitted path loss."""
    placed = {place.monitor: place for place in layout.monitors}
    took_part = ever_listening(links.levels)
    links = links.among(
        [name for name, on in zip(links.monitors, took_part, strict=True) if on and name in placed]
    )
    if len(links.monitors) < 2:
        return Survey.of(["none"], np.empty((0, 1)))
    floor = np.array([placed[name].floor for name in links.monitors])
    xy = np.array([(placed[name].x, placed[name].y) for name in links.monitors])
    terms = path_terms(floor, xy, floor, xy)
    loss = PathLoss.fit(terms, links.levels)

    at_monitors = np.where(np.eye(len(xy), dtype=bool), loss.levels(terms) + loss.offsets_db, links.levels)
    point_floor, point_xy = _points_in_zones(layout)
    modelled = loss.levels(path_terms(point_floor, point_xy, floor, xy)) + loss.offsets_db
    rssi = np.vstack([at_monitors, np.where(modelled < SENSITIVITY_DBM, NOT_HEARD, modelled)])
    survey = Survey.of(
        links.monitors,
        np.round(np.minimum(rssi, -1), 1),
        floor=np.concatenate([floor, point_floor]),
        xy=np.round(np.vstack([xy, point_xy]), 2),
        virtual=np.arange(len(rssi)) >= len(xy),
    )
    return survey.take(any_heard(survey.rssi))


def findings(before: Links, after: Links) -> dict[str, Finding]:
    """The monitors that have changed. A move changes a monitor's links both ways; deafness, only one."""
    names = [name for name in after.monitors if name in before.monitors]
    old, new = (np.maximum(links.among(names).levels, SENSITIVITY_DBM) for links in (before, after))
    change = np.where((old > SENSITIVITY_DBM) | (new > SENSITIVITY_DBM), new - old, np.nan)
    found: dict[str, Finding] = {}
    while True:
        scores = [(*_suspicion(change, monitor), monitor) for monitor in range(len(names))]
        if not scores or max(scores)[0] < 1:
            return found
        _, finding, worst = max(scores)
        found[names[worst]] = finding
        change[worst] = change[:, worst] = np.nan  # or its neighbours would be blamed for it too


def _suspicion(change: Floats, monitor: int) -> tuple[float, Finding]:
    """Against a threshold of 1."""
    hears, is_heard = change[monitor], change[:, monitor]
    if np.isfinite(hears).sum() < 2:  # one link cannot say which of its ends has changed
        return 0, "moved"
    both_ways = np.isfinite(hears + is_heard)
    if not both_ways.any():
        return float(-np.nanmedian(hears)) / DEAF_DB, "deaf"
    one_way_loss = float(np.median((is_heard - hears)[both_ways]))
    if one_way_loss >= DEAF_DB and np.nanmedian(hears) <= -DEAF_DB:
        return one_way_loss / DEAF_DB + 1, "deaf"
    least = np.minimum(np.abs(hears), np.abs(is_heard))[both_ways]
    return float(np.quantile(least, 0.75, method="lower")) / MOVED_DB, "moved"


def _points_in_zones(layout: Layout) -> tuple[Names, Floats]:
    floors, points = [], []
    for zone in layout.zones:
        shape = zone.shape
        step = max(GRID_M, np.sqrt(shape.envelope.area / MAX_POINTS_PER_ZONE))
        left, top, right, bottom = shape.bounds
        grid = np.mgrid[left + step / 2 : right : step, top + step / 2 : bottom : step].reshape(2, -1).T
        inside = [*grid[shapely.contains_xy(shape, *grid.T)], shape.representative_point().coords[0]]
        floors += [zone.floor] * len(inside)
        points += inside
    return np.array(floors, np.str_), np.array(points, float).reshape(-1, 2)
