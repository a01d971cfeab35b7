"""The part of a site that its monitors cover least.

On recordings a monitor there gains about as much as one elsewhere, so no promise rests on the place.
Weighting it by the held-out errors did no better, since where they fall is largely chance.
"""

from typing import Final

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, heard
from roomprint.science.data.grouping import numbered, points
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey

FLOOR_M: Final = 30.0  # a ceiling weakens a signal about as much as this distance does
LOUDEST_SHARE: Final = 1 / 30  # of the rows, whose median position stands for a monitor's unknown one
NOISE_DB: Final = 3.0  # levels closer than this are equally loud


def least_covered(survey: Survey, layout: Layout) -> int:
    """The index of a row at that place.

    With positions it is the surveyed point at which a monitor would most raise the rows' loudest levels.
    Without them it is a row of the zone that has many rows and is heard faintly.
    """
    if 2 * survey.has_position.sum() < len(survey):
        return _in_faint_zone(survey)
    placed = np.flatnonzero(survey.has_position)
    floor = numbered(survey.floor[placed])
    point = points(survey.take(placed))
    first = np.unique(point, return_index=True)[1]
    space = np.column_stack([survey.xy[placed], FLOOR_M * floor])
    now_m = cdist(space[first], _monitor_places(survey.take(placed), space, layout)).min(axis=1)
    # A level in dB falls with the logarithm of the distance.
    louder = np.maximum(np.log1p(now_m) - np.log1p(cdist(space[first], space[first])), 0)
    return int(placed[first[(louder @ np.bincount(point)).argmax()]])


def _monitor_places(survey: Survey, space: Floats, layout: Layout) -> Floats:
    """(monitors, 3), like `space`. One that the layout lacks is taken to stand where it is loudest."""
    drawn = {at.monitor: at for at in layout.monitors}
    places = []
    for column in np.flatnonzero(heard(survey.rssi).any(axis=0)):
        rows = np.flatnonzero(heard(survey.rssi[:, column]))
        rows = rows[np.argsort(-survey.rssi[rows, column], kind="stable")]
        place = np.median(space[rows[: max(3, int(LOUDEST_SHARE * len(survey)))]], axis=0)
        if at := drawn.get(survey.monitors[column]):
            on_floor = space[survey.floor == at.floor, 2]
            place = np.array([at.x, at.y, on_floor[0] if len(on_floor) else place[2]])
        places.append(place)
    return np.array(places)


def _in_faint_zone(survey: Survey) -> int:
    zoned = np.flatnonzero(survey.has_zone)
    _, first, zone = np.unique(survey.zone[zoned], return_index=True, return_inverse=True)
    loudest = np.bincount(zone, np.nanmax(survey.rssi[zoned], axis=1)) / np.bincount(zone)
    score = np.bincount(zone) * (loudest.max() - loudest + NOISE_DB)
    return int(zoned[first[score.argmax()]])
