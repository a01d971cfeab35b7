"""Which of a site's monitors are listening, and how often each reports."""

from collections import deque
from dataclasses import dataclass
from statistics import median_low
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Mask

WINDOW_S: Final = 5.0  # the shortest window: several of our own reports, and time for one retry
OFFLINE_AFTER_S: Final = 20.0  # or three of its reports, if those take longer
_SLOWEST_CADENCE_S: Final = 120.0  # a longer pause is an outage
_SAME_REPORT_S: Final = 0.5  # some monitors send a report as a flurry of messages


class MonitorState:
    def __init__(self, number: int) -> None:
        self.number = number
        self.reported = -np.inf
        self.listening_since = np.inf  # infinite while it says that it is not
        self.censored = False
        self.cadence_s = 1.0
        # The median of a few is not moved by one outage, after which a spool of old readings arrives.
        self._pauses = deque([1.0], maxlen=5)

    @property
    def window_s(self) -> float:
        return max(WINDOW_S, 1.5 * self.cadence_s)

    def is_listening(self, now: float) -> bool:
        return self.listening_since < np.inf and now - self.reported <= max(
            OFFLINE_AFTER_S, 3 * self.cadence_s
        )

    def report(self, time: float, *, listening: bool, cadence_s: float | None, censored: bool) -> None:
        if _SAME_REPORT_S < (pause := time - self.reported) <= _SLOWEST_CADENCE_S:
            self._pauses.append(pause)
        if not listening:
            self.listening_since = np.inf
        elif not self.is_listening(time):
            self.listening_since = time
        self.cadence_s = cadence_s or median_low(self._pauses)
        self.reported, self.censored = max(self.reported, time), censored


@dataclass(frozen=True, eq=False)
class MonitorStatus:
    """The monitors at one moment, by number."""

    names: tuple[str, ...]
    listening: Mask
    listening_since: Floats  # infinite if it is not
    reported: Floats
    witnessed_until: Floats  # until when its silence about a device is evidence; minus infinity if it is none
    window_s: Floats


class MonitorTable:
    def __init__(self) -> None:
        self._by_name: dict[str, MonitorState] = {}

    def __getitem__(self, name: str) -> MonitorState:
        """A monitor that is not known yet is given the next number."""
        if name not in self._by_name:
            self._by_name[name] = MonitorState(len(self._by_name))
        return self._by_name[name]

    def status(self, now: float) -> MonitorStatus:
        monitors = self._by_name.values()
        listening = np.array([monitor.is_listening(now) for monitor in monitors], bool)
        return MonitorStatus(
            tuple(self._by_name),
            listening,
            np.where(listening, [monitor.listening_since for monitor in monitors], np.inf),
            np.array([monitor.reported for monitor in monitors]),
            np.where(listening, [-np.inf if each.censored else each.reported for each in monitors], -np.inf),
            np.array([monitor.window_s for monitor in monitors]),
        )
