"""Turns one device's kept readings into fingerprints, by the windowing that the tracker uses live."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import ceil
from typing import NamedTuple

import numpy as np

from roomprint.science.data.bands import to_reference
from roomprint.science.data.fingerprints import NOT_LISTENING, Readings, any_heard
from roomprint.science.data.survey import Survey
from roomprint.science.tracking.tracker import Tracker


class Listening(NamedTuple):
    """A span of time through which a monitor is known to have been capturing."""

    monitor: str
    since: float
    until: float
    cadence_s: float = 1.0
    censored: bool = False  # it withholds some of what it hears, so its silence is no evidence


def recorded_fingerprints(
    readings: Readings, listening: Iterable[Listening], gains_db: Mapping[str, float]
) -> Survey:
    """An unlabelled row for each second in which the device was heard, less the monitors' gains.

    A silent monitor has not heard it only within one of its spans; otherwise it was not listening.
    """
    tracker, spans = Tracker(None), list(listening)
    tracker.set_gains(gains_db)
    rssi = to_reference(readings.rssi, readings.channel)
    heard: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (time, monitor) in enumerate(
        zip(readings.time.tolist(), readings.monitor.tolist(), strict=True)
    ):
        heard[ceil(time)][monitor].append(row)
    monitors = sorted({span.monitor for span in spans}.union(readings.monitor.tolist()))
    rows = []
    for now in sorted(heard):
        current = {span.monitor: span for span in spans if span.since <= now <= ceil(span.until)}
        for name in monitors:
            if span := current.get(name):
                # The tracker asks since when a monitor has been listening, and hears nothing during a pause.
                for time in (span.since, now):
                    tracker.monitor_reported(name, time, cadence_s=span.cadence_s, censored=span.censored)
            else:
                tracker.monitor_reported(name, now, listening=False)
        for name, own in heard[now].items():
            tracker.observe(name, ["device"] * len(own), rssi[own], readings.time[own], now)
        levels = tracker.fingerprint("device", now)
        rows.append([levels.get(name, NOT_LISTENING) for name in monitors])
    survey = Survey.from_levels(monitors, np.round(rows, 1), time=sorted(heard))
    return survey.take(any_heard(survey.rssi))
