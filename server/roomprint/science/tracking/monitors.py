"""Which of a site's monitors are listening, and how often each reports."""

from dataclasses import dataclass
from statistics import median_low
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Levels, Mask
from roomprint.science.parameters import WINDOW_S

# Contacts are written down every 10 s. This allows for two missed writes, so that a replica agrees.
DOWN_AFTER_S: Final = 25.0
MISSED_REPORTS: Final = 3  # after which a slower monitor is down
SLOWEST_CADENCE_S: Final = 70.0  # the slowest that we know scan once in 65 s; a longer gap is an outage
_SAME_REPORT_S: Final = 0.5  # some monitors send a report as a flurry of messages
_GAPS_KEPT: Final = 5


def is_up(silent_s: float, cadence_s: float | None) -> bool:
    """Whether a monitor that last reported so long ago is still in touch."""
    return silent_s <= DOWN_AFTER_S or silent_s <= MISSED_REPORTS * (cadence_s or 0)


def with_gap(gaps_s: tuple[float, ...], gap_s: float) -> tuple[float, ...]:
    """A monitor's last few gaps between reports, after one more."""
    return (*gaps_s, gap_s)[-_GAPS_KEPT:] if _SAME_REPORT_S < gap_s <= SLOWEST_CADENCE_S else gaps_s


def cadence_of(gaps_s: tuple[float, ...]) -> float | None:
    """The usual time between reports. It is a median, which one outage does not move."""
    return median_low(gaps_s) if gaps_s else None


def amplitude(rssi: Floats | Levels) -> Floats:
    """How much a monitor matters to a device that it hears at this level: twice as much for 12 dB more."""
    return np.asarray(10 ** (rssi / 40), float)


class MonitorState:
    """One monitor's reports so far."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.reported = -np.inf
        self.listening_since = np.inf  # infinite while it says that it is not
        self.censored = False
        self.cadence_s = 1.0
        self.window_s = WINDOW_S  # how long a reading stays current: until the next report is overdue
        self._gaps_s: tuple[float, ...] = ()

    def is_listening(self, now: float) -> bool:
        """Whether it is in touch, and last said that it was capturing."""
        return self.listening_since < np.inf and is_up(now - self.reported, self.cadence_s)

    def report(self, time: float, *, listening: bool, cadence_s: float | None, censored: bool) -> None:
        """Note one batch or heartbeat. A cadence that is not given is learned."""
        self._gaps_s = with_gap(self._gaps_s, time - self.reported)
        if not listening:
            self.listening_since = np.inf
        elif not self.is_listening(time):
            self.listening_since = time
        self.cadence_s = cadence_s or cadence_of(self._gaps_s) or 1.0
        self.window_s = max(WINDOW_S, 1.5 * self.cadence_s)
        self.reported, self.censored = max(self.reported, time), censored


@dataclass(frozen=True, eq=False)
class MonitorStatus:
    """The monitors at one moment, by number."""

    names: tuple[str, ...]
    listening: Mask
    listening_since: Floats  # infinite if it is not
    reported: Floats
    complete_until: Floats  # until when it has reported every device that it heard; minus infinity if never
    cadence_s: Floats
    window_s: Floats


class MonitorTable:
    """A site's monitors by name, numbered in the order in which they became known."""

    def __init__(self) -> None:
        self._by_name: dict[str, MonitorState] = {}

    def __getitem__(self, name: str) -> MonitorState:
        """A monitor that is not known yet is given the next number."""
        if name not in self._by_name:
            self._by_name[name] = MonitorState(len(self._by_name))
        return self._by_name[name]

    def status(self, now: float) -> MonitorStatus:
        """All of them as arrays."""
        monitors = self._by_name.values()
        listening = [monitor.is_listening(now) for monitor in monitors]
        rows = [
            (
                each.listening_since if up else np.inf,
                each.reported,
                each.reported if up and not each.censored else -np.inf,
                each.cadence_s,
                each.window_s,
            )
            for each, up in zip(monitors, listening, strict=True)
        ]
        return MonitorStatus(
            tuple(self._by_name), np.array(listening, bool), *np.array(rows).reshape(-1, 5).T
        )
