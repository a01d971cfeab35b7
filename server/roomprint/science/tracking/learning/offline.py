"""Learning from a recording as it is played, at the pace at which a server learns."""

from dataclasses import fields

import numpy as np

from roomprint.science.data.fingerprints import Readings
from roomprint.science.data.survey import Survey
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import LEARN_EVERY_S
from roomprint.science.tracking.learning.fitting import can_learn, learn_from_use
from roomprint.science.tracking.learning.sample import LOOK_BACK_S, is_due, newest, sample_of
from roomprint.science.tracking.recorded import Listening
from roomprint.science.tracking.tracker import Tracker


class OfflineLearner:
    """Keeps one tracker up to date. A monitor counts as listening from its first reading."""

    def __init__(self, tracker: Tracker, radio_map: RadioMap, readings: Readings) -> None:
        self._tracker, self._map, self._readings = tracker, radio_map, readings
        monitors, first = np.unique(readings.monitor, return_index=True)
        starts = zip(monitors.tolist(), readings.time[first].tolist(), strict=True)
        self._listening = [Listening(monitor, since, np.inf) for monitor, since in starts]
        self._sample, self._new_rows, self._fitted_rows = Survey.empty(), 0, 0
        self._sampled = self._fitted = float(np.ceil(readings.time[0]) - 1) if len(readings) else 0.0

    def advance(self, now: float) -> None:
        """Learn from the readings up to this time, if that is due."""
        if now - self._sampled < LEARN_EVERY_S or not can_learn(self._map):
            return
        span = slice(*self._readings.time.searchsorted([self._sampled - LOOK_BACK_S, now], side="right"))
        recent = Readings(*(getattr(self._readings, field.name)[span] for field in fields(Readings)))
        listening = [each for each in self._listening if each.since <= now]
        rows = sample_of(recent, listening, self._sampled) if len(recent) else Survey.empty()
        self._sample, self._sampled = newest([self._sample, rows]), now
        self._new_rows += len(rows)
        if is_due(self._new_rows, self._fitted_rows, now - self._fitted):
            fit = learn_from_use(self._map, self._sample)
            self._tracker.use_learned(fit.learned if fit else None)
            self._new_rows, self._fitted_rows, self._fitted = 0, len(self._sample), now
