"""The zone filter's transition rates: which zones adjoin, and how long people stay in each.

Drawn zones give the prior. A timed survey and enrolled devices' tracked moves add their counts to it.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Names
from roomprint.science.data.layout import Layout
from roomprint.science.maps.zone_model import ZoneModel
from roomprint.science.parameters import (
    LEARNED_STAYS_S,
    MOVE_RATE_FACTOR,
    PRIOR_CROSSINGS,
    PRIOR_MOVES,
    PRIOR_STAY_S,
    REMEMBERED_MOVES,
    UNDRAWN_DOORWAY,
    USE_WEIGHT,
    WANDER_PER_S,
)
from roomprint.science.tracking.motion import doorways


@dataclass
class MoveCounts:
    """What daily use has shown of a site. It names zones and no device, and outlasts a change of map."""

    moves: dict[str, dict[str, float]] = field(default_factory=dict)  # by the zone entered, then the one left
    seconds: dict[str, float] = field(default_factory=dict)  # spent in each zone after those moves

    def add(self, came_from: str, zone: str, stay_s: float) -> None:
        """Count a stay that has ended, with the move that began it."""
        moves = Counter(self.moves.get(zone, {}))
        moves[came_from] += 1
        kept = min(1, REMEMBERED_MOVES / moves.total())
        self.moves[zone] = {name: count * kept for name, count in moves.items()}
        self.seconds[zone] = (self.seconds.get(zone, 0) + min(stay_s, LEARNED_STAYS_S[1])) * kept

    def among(self, zones: Names) -> tuple[Floats, Floats]:
        """The moves, (zones, zones), and the seconds, (zones,), of these zones."""
        number_of = {name: number for number, name in enumerate(zones.tolist())}
        moves = np.zeros((len(zones), len(zones)))
        for zone in self.moves.keys() & number_of.keys():
            for came_from in self.moves[zone].keys() & number_of.keys():
                moves[number_of[came_from], number_of[zone]] = self.moves[zone][came_from]
        return moves, np.array([self.seconds.get(name, 0.0) for name in number_of])


class Transitions:
    """The rates of a continuous-time Markov chain over a zone model's states."""

    def __init__(self, model: ZoneModel, layout: Layout) -> None:
        self._zones, zone = np.unique(model.zone, return_inverse=True)
        self._zone: Ints = zone
        members = np.eye(len(self._zones))[zone]
        same = zone[:, None] == zone
        share = 1 / members.sum(axis=0)[zone]
        moves, seconds = model.moves, model.seconds + 1
        zone_moves, zone_seconds = members.T @ (moves * ~same) @ members, seconds @ members

        self._within = (moves / seconds[:, None] + WANDER_PER_S * share) * same
        np.fill_diagonal(self._within, 0)
        # How a move between two zones is shared among their states: most start and end near the doorway.
        crossings = moves * (zone_seconds[zone] / seconds)[:, None] + PRIOR_CROSSINGS * share
        self._crossing = ~same * crossings / (zone_moves[np.ix_(zone, zone)] + PRIOR_CROSSINGS)
        self._moves = zone_moves + PRIOR_MOVES * _adjacency(self._zones, layout)
        self._seconds = zone_seconds + PRIOR_MOVES * PRIOR_STAY_S

    def rates(self, used: MoveCounts) -> Floats:
        """(states, states): moves per second from each to each, with a diagonal of 0."""
        moves, seconds = used.among(self._zones)
        moves = self._moves + USE_WEIGHT * (moves + moves.T) / 2
        between = MOVE_RATE_FACTOR * moves / (self._seconds + seconds)[:, None]
        return np.asarray(self._within + self._crossing * between[np.ix_(self._zone, self._zone)])


def _adjacency(zones: Names, layout: Layout) -> Floats:
    """(zones, zones): the prior chance that a move from each leads to each. An undrawn zone adjoins all."""
    pairs = [tuple(pair) for pair in doorways(layout) if len(pair) == 2]
    drawn = np.isin(zones, [name for pair in pairs for name in pair])
    weight = np.where(drawn[:, None] & drawn, UNDRAWN_DOORWAY, 1.0)
    number_of = {name: number for number, name in enumerate(zones.tolist())}
    for one, other in pairs:
        if one in number_of and other in number_of:
            weight[number_of[one], number_of[other]] = weight[number_of[other], number_of[one]] = 1
    np.fill_diagonal(weight, 0)
    return np.asarray(weight / np.maximum(weight.sum(axis=1, keepdims=True), UNDRAWN_DOORWAY))
