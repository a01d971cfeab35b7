"""Matching a new survey's fingerprints to known ones by their levels, whatever their labels say."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Levels, Mask, any_heard, heard, listening
from roomprint.science.data.grouping import points
from roomprint.science.data.survey import Survey
from roomprint.science.spatial.neighbours import smallest

SILENCE_DBM: Final = -100.0  # stands for "not heard"; about the weakest level that a receiver reports
MIN_MONITORS: Final = 2  # with fewer in common, a difference in transmit power explains anything
MIN_ROWS: Final = 3  # fewer may be a glitch
MIN_PLACES: Final = 6  # fewer points than this have no shape to compare
SAME_PLACE_M: Final = 2.0
_NOISE_DB: Final = 2.0  # two visits to one spot differ by this much, however alike one visit's rows are
_NEIGHBOURS: Final = 5
# Enough for medians and shares, and they keep a check of a campus to about a second.
_NEW_ROWS: Final = 600
_KNOWN_ROWS: Final = 8_000


def sample(survey: Survey, count: int) -> Survey:
    """At most `count` of the measured rows that a monitor heard. The same survey gives the same rows."""
    rows = np.flatnonzero(~survey.virtual & any_heard(survey.rssi))
    return survey.take(np.sort(np.random.default_rng(0).permutation(rows)[:count]))


def above_silence(rssi: Levels) -> Levels:
    """Levels in dB above silence; 0 where a monitor heard nothing or was not listening."""
    return np.asarray(np.fmax(rssi - SILENCE_DBM, 0), np.float32)


def distances_db(one: Levels, other: Levels) -> Levels:
    """(one, other): the RMS difference of levels, without the mean difference, which is transmit power.

    It is over the monitors that listened to both and heard either, and infinite where those are too few.
    """
    a, b = above_silence(one), above_silence(other)
    on_a, on_b, heard_a, heard_b = (
        test(levels).astype(np.float32) for test in (listening, heard) for levels in (one, other)
    )
    count = heard_a @ on_b.T + (on_a - heard_a) @ heard_b.T
    total = a @ on_b.T - on_a @ b.T
    squares = a**2 @ on_b.T + on_a @ (b**2).T - 2 * a @ b.T
    variance = (squares - total**2 / np.maximum(count, 1)) / np.maximum(count - 1, 1)
    comparable = (count >= MIN_MONITORS) & (heard_a @ heard_b.T > 0)
    return np.where(comparable, np.sqrt(np.maximum(variance, 0)), np.float32(np.inf))


@dataclass(frozen=True, eq=False)
class Matches:
    """A sample of new rows beside a sample of known ones, at the monitors that both have."""

    new: Survey
    known: Survey
    distance_db: Levels  # (new, known)
    # What is usual for a known row against those of other points: the distance to its best match, which
    # nine in ten stay under, and the median error of the position that its matches give.
    usual_db: float
    usual_m: float
    usual_share_right: float  # and how often its best match is in its own zone

    @classmethod
    def of(cls, new: Survey, known: Survey) -> Self | None:
        """None if the two have too little in common to compare."""
        shared = [name for name in new.monitors if name in known.monitors]
        new = sample(new.with_monitors(shared), _NEW_ROWS)
        known = sample(known.with_monitors(shared), _KNOWN_ROWS)
        if len(shared) < MIN_MONITORS or not len(new) or not len(known):
            return None
        own, point = np.arange(0, len(known), -(-len(known) // _NEW_ROWS)), points(known)
        others_db = distances_db(known.rssi[own], known.rssi)
        others_db[np.arange(len(own)), own] = np.inf
        elsewhere_db = np.where(point[own, None] == point, np.float32(np.inf), others_db)
        error_m = np.linalg.norm(_positions(elsewhere_db, known.take(own), known) - known.xy[own], axis=1)
        # Without positions, or with a point or two in each room, another point is mostly another room.
        is_dense = len(np.unique(point[known.has_position])) > 2 * MIN_PLACES
        held_out = np.where(known.has_position[own, None] & is_dense, elsewhere_db, others_db)
        best_db = held_out.min(axis=1)
        right = (known.zone[held_out.argmin(axis=1)] == known.zone[own]) & known.has_zone[own]
        usual = max(_quantile(best_db, 0.9), _NOISE_DB), _quantile(error_m, 0.5), float(right.mean())
        return cls(new, known, distances_db(new.rssi, known.rssi), *usual)

    def positions(self) -> Floats:
        """(new, 2): where the best matches on each row's floor were taken; NaN if it has none."""
        return _positions(self.distance_db, self.new, self.known)

    def same_floor(self) -> Mask:
        """(new, known): whether two rows are labelled with one floor, or either with none."""
        return _same_floor(self.new, self.known)

    def near(self) -> Mask:
        """(new, known): whether two rows' positions are close together."""
        return np.asarray(self.same_floor() & (cdist(self.new.xy, self.known.xy) <= SAME_PLACE_M))

    def same_place(self) -> Mask:
        """(new, known): whether two rows' labels put them in one zone or, lacking zones, close together."""
        in_zones = self.new.has_zone[:, None] & self.known.has_zone
        return np.asarray(np.where(in_zones, self.new.zone[:, None] == self.known.zone, self.near()))

    def best_db(self, among: Mask | bool = True) -> Levels:
        """(new,): the distance to each row's best match among some known rows; infinite if there is none."""
        return np.asarray(self.distance_db.min(axis=1, where=among, initial=np.inf))


def _same_floor(one: Survey, other: Survey) -> Mask:
    return np.asarray((one.floor[:, None] == other.floor) | (one.floor == "")[:, None] | (other.floor == ""))


def _positions(distance_db: Levels, rows: Survey, known: Survey) -> Floats:
    eligible = np.where(_same_floor(rows, known) & known.has_position, distance_db, np.inf)
    nearest = smallest(eligible, _NEIGHBOURS)
    weight = 1 / (1 + nearest.distance) ** 2
    total = weight.sum(axis=1, keepdims=True)
    weighted = (np.nan_to_num(known.xy[nearest.index]) * weight[..., None]).sum(axis=1)
    return np.asarray(weighted / np.where(total > 0, total, np.nan))


def _quantile(values: Floats | Levels, share: float) -> float:
    finite = values[np.isfinite(values)]
    return float(np.quantile(finite, share)) if len(finite) else 0.0
