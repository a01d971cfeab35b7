"""The prediction for one layout: each zone's accuracy, and what more monitors would add."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Names
from roomprint.science.data.layout import Layout, Zone
from roomprint.science.maps.modelled import WALL_DB
from roomprint.science.planning.confusion import confusion
from roomprint.science.planning.greedy import best_places
from roomprint.science.planning.states import States, audible, points_in
from roomprint.science.progress import Progress, silent
from roomprint_shared.errors import BadInputError, TooLargeError
from roomprint_shared.tables.names import listed

CAVEAT: Final = (
    "This is a prediction from the drawing, not a measurement. It is a guide to how many monitors you need. "
    "It takes all monitors to be alike and at one height, so do not choose between layouts by a few points."
)
# budget: the work grows with the square of the zones
MAX_ZONES: Final = 200
MAX_MONITORS: Final = 1_000
MAX_ADDED: Final = 30
# budget: grid points over the whole site, then the least and the most in a zone
SIMULATED_POINTS: Final = (500, 9, 49)
SEARCHED_POINTS: Final = (300, 4, 25)
CANDIDATE_POINTS: Final = (150, 1, 25)
NOTABLE_SHARE: Final = 0.05  # less confusion than this is not worth naming


@dataclass(frozen=True)
class ZonePrediction:
    """How well one zone would be recognised. Shares are from 0 to 1."""

    zone: str
    floor: str
    accuracy: float  # with the monitors placed so far
    accuracy_after: float  # with the suggested ones too
    unheard: float  # the share that no placed monitor would hear, which counts as wrong
    confused_with: str | None  # the most common wrong answer, if that is common


@dataclass(frozen=True)
class Suggestion:
    """A place for another monitor, in metres, and the accuracy with it and those suggested before it."""

    zone: str
    floor: str
    x: float
    y: float
    accuracy: float


@dataclass(frozen=True)
class CurvePoint:
    """The predicted accuracy with a number of monitors."""

    monitors: int
    accuracy: float


@dataclass(frozen=True)
class Prediction:
    """Predicted, not measured: the share of the time in the right zone, once the site is surveyed."""

    monitors: int  # placed so far
    accuracy: float  # the mean over the zones
    zones: tuple[ZonePrediction, ...]
    suggestions: tuple[Suggestion, ...]  # the most useful first
    curve: tuple[CurvePoint, ...]  # the monitors placed, and then each suggestion


def predict_accuracy(
    layout: Layout,
    add: int = 0,
    *,
    wall_db: float = WALL_DB,
    open_zones: Collection[str] = (),
    progress: Progress = silent,
) -> Prediction:
    """Predict each drawn zone's accuracy with the placed monitors, and suggest places for `add` more.

    Each zone's outline is a wall that takes `wall_db` off a level, except between two of `open_zones`.
    The same input gives the same prediction.
    """
    layout = _with_floors(layout)
    _check(layout, add, wall_db, open_zones)
    zones, placed = layout.zones, _places(layout)
    states = States(zones, _per_zone(zones, SIMULATED_POINTS), wall_db, open_zones)
    progress("predicting accuracy", 0)
    levels = states.levels(*placed)
    levels = levels[:, audible(levels).any(axis=0)]
    now = after = confusion(states, levels)

    suggestions: list[Suggestion] = []
    if add:
        coarse = States(zones, _per_zone(zones, SEARCHED_POINTS), wall_db, open_zones)
        zone, floor, xy = points_in(zones, _per_zone(zones, CANDIDATE_POINTS))
        for best in islice(best_places(coarse, placed, (floor, xy)), add):
            progress("trying places for more monitors", len(suggestions) / add)
            levels = np.hstack([levels, states.levels(floor[[best]], xy[[best]])])
            after, around, (x, y) = confusion(states, levels), zones[zone[best]], xy[best].tolist()
            suggestions.append(Suggestion(around.name, around.floor, x, y, _overall(after)))

    accuracies = [_overall(now), *(each.accuracy for each in suggestions)]
    return Prediction(
        monitors=len(layout.monitors),
        accuracy=accuracies[0],
        zones=tuple(_of_zone(zones, index, now, after) for index in range(len(zones))),
        suggestions=tuple(suggestions),
        curve=tuple(CurvePoint(*point) for point in enumerate(accuracies, start=len(layout.monitors))),
    )


def _check(layout: Layout, add: int, wall_db: float, open_zones: Collection[str]) -> None:
    names = Counter(zone.name for zone in layout.zones)
    if len(names) < 2:
        raise BadInputError("a prediction needs at least two drawn zones to tell apart")
    if repeated := [name for name, count in names.items() if count > 1]:
        raise BadInputError(f"{listed(repeated)} is drawn twice; give each zone a name of its own")
    if unknown := sorted(set(open_zones) - names.keys()):
        raise BadInputError(f"{listed(unknown)} is given as open, but is not a drawn zone")
    if not (0 <= add <= MAX_ADDED and 0 <= wall_db < np.inf):
        raise BadInputError(f"add from 0 to {MAX_ADDED} monitors, and give a wall a loss of 0 dB or more")
    if len(names) > MAX_ZONES or len(layout.monitors) > MAX_MONITORS:
        raise TooLargeError(
            f"a prediction takes up to {MAX_ZONES} zones and {MAX_MONITORS:,} monitors; "
            "ask for one floor at a time"
        )


def _with_floors(layout: Layout) -> Layout:
    """The layout with every floor named, if any is. A missing one is guessed only if there is no choice."""
    floors = {zone.floor for zone in layout.zones} | {at.floor for at in layout.monitors}
    if "" in floors and len(floors) > 2:
        lacking = [zone.name for zone in layout.zones if not zone.floor]
        lacking += [at.monitor for at in layout.monitors if not at.floor]
        raise BadInputError(f"there are several floors, so {listed(lacking)} must have one too")
    only = max(floors, default="")
    return Layout(
        tuple(replace(zone, floor=zone.floor or only) for zone in layout.zones),
        tuple(replace(at, floor=at.floor or only) for at in layout.monitors),
    )


def _places(layout: Layout) -> tuple[Names, Floats]:
    floor = np.array([at.floor for at in layout.monitors], np.str_)
    return floor, np.array([(at.x, at.y) for at in layout.monitors], float).reshape(-1, 2)


def _per_zone(zones: tuple[Zone, ...], budget: tuple[int, int, int]) -> int:
    total, least, most = budget
    return min(max(total // len(zones), least), most)


def _overall(shares: Floats) -> float:
    return _rounded(shares.diagonal().mean())


def _rounded(share: float) -> float:
    return round(abs(float(share)), 3)


def _of_zone(zones: tuple[Zone, ...], index: int, now: Floats, after: Floats) -> ZonePrediction:
    wrong = np.where(np.arange(len(zones)) == index, 0, now[index])
    return ZonePrediction(
        zone=zones[index].name,
        floor=zones[index].floor,
        accuracy=_rounded(now[index, index]),
        accuracy_after=_rounded(after[index, index]),
        unheard=_rounded(1 - now[index].sum()),
        confused_with=zones[wrong.argmax()].name if wrong.max() >= NOTABLE_SHARE else None,
    )
