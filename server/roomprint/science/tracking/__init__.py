"""Readings and a time in, estimates and events out: the same code live, replayed and offline."""

from roomprint.science.parameters import AWAY_AFTER_S, STALE_AFTER_S, WINDOW_S
from roomprint.science.tracking.replay import track
from roomprint.science.tracking.ticks import Explanation, Tick, ZoneEvent
from roomprint.science.tracking.tracker import Tracker
from roomprint.science.tracking.transitions import MoveCounts

__all__ = [
    "AWAY_AFTER_S",
    "STALE_AFTER_S",
    "WINDOW_S",
    "Explanation",
    "MoveCounts",
    "Tick",
    "Tracker",
    "ZoneEvent",
    "track",
]
