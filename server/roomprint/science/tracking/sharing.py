"""How far a correction may reach beyond its own device.

Levels alone cannot tell a corner of the study from the dog's basket across the wall, or a true correction
from a mistaken one. So a correction is shared only where nothing else that is known speaks against it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Mask, Names, heard, listening
from roomprint.science.data.grouping import numbered, ranks_within, stops
from roomprint.science.data.survey import Survey
from roomprint.science.spatial.cells import totals
from roomprint.science.tracking.spot_filter import ARRIVE_DB, LEAVE_DB
from roomprint.science.tracking.spots import (
    ANY_DEVICE,
    FAINTEST_DBM,
    SAME_DEVICE,
    Signature,
    Spot,
    Stop,
    distances_db,
    floored,
    levels_of,
)

ROWS_PER_PLACE: Final = 10  # enough to average out fading, and few enough to be one place
# A place of another zone that is this close to a spot could be taken for it.
CLAIMED_DB: Final = LEAVE_DB[0]
# A new zone this far from every known place is plainly a place of its own.
DISTINCT_DB: Final = LEAVE_DB[1]
# A spot that is this much further from its own zone than from another is probably a mistake.
IMPLAUSIBLE_DB: Final = 4.0
MAP_ROWS: Final = 15  # of one correction; more of one spot would only repeat these
_LOUD_PERCENTILE: Final = 90  # of the places' loudest levels; the rest may be right beside a monitor


class Places(NamedTuple):
    """Places whose zones are known or taken to be: a survey's stops, and where other devices are."""

    monitors: tuple[str, ...]
    levels: Floats  # (places, monitors), floored
    zone: Names

    @classmethod
    def of(cls, survey: Survey) -> "Places":
        """The means of a survey's rows, a few at a time. Modelled rows give one place to a point or zone."""
        survey = survey.take(survey.has_zone)
        if not len(survey):
            return cls(survey.monitors, floored(survey.rssi), survey.zone)
        stop = stops(survey)
        place = numbered(
            survey.zone, stop, np.where(survey.virtual, -1, ranks_within(stop) // ROWS_PER_PLACE)
        )
        total, was_heard = totals(place), heard(survey.rssi)
        hits, chances = total @ (was_heard * 1.0), total @ (listening(survey.rssi) * 1.0)
        means = total @ np.where(was_heard, floored(survey.rssi), 0) / np.maximum(hits, 1)
        levels = np.select([hits > 0, chances > 0], [means, FAINTEST_DBM], np.nan)
        return cls(survey.monitors, levels, survey.zone[np.unique(place, return_index=True)[1]])

    def distances_db(self, spot: Spot) -> Floats:
        """From a spot to each place, whatever the devices' gains; infinite if they cannot be compared."""
        found = distances_db(levels_of([spot], self.monitors), self.levels, ANY_DEVICE)[0]
        return np.where(np.isnan(found), np.inf, found)


class Relations(NamedTuple):
    """What corrections say of each other. Each array has an entry for each spot."""

    replaced: Mask  # its device has since been said to be in another zone there
    confirmed: Mask  # another device has been said to be in the same zone there
    disputed: Mask  # another device has been said to be in another zone there


def is_contested(spot: Spot, surveyed: Places, occupied: Places) -> bool:
    """Whether sharing a spot could move another device that is rightly placed."""
    to_surveyed, own = surveyed.distances_db(spot), surveyed.zone == spot.zone
    to_others = to_surveyed[~own].min(initial=np.inf)
    to_devices = occupied.distances_db(spot)[occupied.zone != spot.zone].min(initial=np.inf)
    implausible = own.any() and to_surveyed[own].min() > to_others + IMPLAUSIBLE_DB
    return bool(min(to_others, to_devices) < CLAIMED_DB or implausible)


def is_distinct(spot: Spot, surveyed: Places, occupied: Places) -> bool:
    """Whether a spot is plainly a place of its own, which a map can hold without losing ground elsewhere.

    A room with no monitor is faint. A loud spot is a corner of a room that has one, or a loud device's.
    """
    others = (places.distances_db(spot)[places.zone != spot.zone] for places in (surveyed, occupied))
    is_faint = _excess_db(spot.signature, surveyed) == 0
    return is_faint and all((distance_db >= DISTINCT_DB).all() for distance_db in others)


def relations(spots: Sequence[Spot]) -> Relations:
    """How spots, the oldest first, bear each other out."""
    levels = levels_of(spots, sorted({name for spot in spots for name in spot.signature.levels}))
    device, zone = (np.array([getattr(spot, key) for spot in spots], np.str_) for key in ("device", "zone"))
    correction = np.array([spot.id[0] for spot in spots], int)
    one_device, one_zone = device[:, None] == device, zone[:, None] == zone
    distance_db = distances_db(levels, levels, np.where(one_device, SAME_DEVICE, ANY_DEVICE))
    near, same_place = distance_db < CLAIMED_DB, distance_db < ARRIVE_DB[0]
    replaced = (same_place & one_device & ~one_zone & (correction[:, None] < correction)).any(axis=1)
    others = ~one_device & ~replaced
    return Relations(
        replaced, (same_place & others & one_zone).any(axis=1), (near & others & ~one_zone).any(axis=1)
    )


def map_rows(stop: Stop, surveyed: Places) -> Survey:
    """A sample of a stop's fingerprints, turned down if it is louder than any place that the map knows.

    A faint one is left alone, since a room with no monitor really is fainter than the others.
    """
    rows = stop.rows.take(np.unique(np.linspace(0, len(stop.rows) - 1, MAP_ROWS).astype(int)))
    return replace(rows, rssi=rows.rssi - np.float32(_excess_db(stop.signature, surveyed)))


def _excess_db(signature: Signature, surveyed: Places) -> float:
    """By how much its loudest level exceeds those of the known places, or 0."""
    if not len(surveyed.zone):
        return 0
    usual_dbm = float(np.percentile(np.fmax.reduce(surveyed.levels, axis=1), _LOUD_PERCENTILE))
    return max(0, round(max(signature.levels.values()) - usual_dbm, 1))
