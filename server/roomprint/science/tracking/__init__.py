"""Readings and a time in, estimates and events out: the same code live, replayed and offline."""

from roomprint.science.tracking.replay import track
from roomprint.science.tracking.ticks import Explanation, Tick, ZoneEvent
from roomprint.science.tracking.tracker import Tracker

__all__ = ["Explanation", "Tick", "Tracker", "ZoneEvent", "track"]
