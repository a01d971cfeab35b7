"""What a device's silence means, which depends on whether anyone was there to hear it."""

from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.tracking.monitors import WINDOW_S, MonitorStatus
from roomprint.science.tracking.windows import Windows

STALE_AFTER_S: Final = 60.0  # an idle phone sends a burst every 30 s, and one may be missed
AWAY_AFTER_S: Final = 180.0  # of silence while its monitors listened
UNSURE_BELOW: Final = 0.5  # confidence
STATES: Final = np.array(["away", "unavailable", "outside", "stale", "unsure", "present"])


def silences(
    windows: Windows, slots: Ints, last: Floats, status: MonitorStatus, now: float
) -> tuple[Floats, Mask]:
    """For how long each device has gone unheard by listening monitors; and whether those are down.

    Its monitors are those that heard it last, the louder the more. A device that has not been heard
    since a restart could be near any monitor.
    """
    quiet = np.flatnonzero(now - last > WINDOW_S)
    entries, row = windows.entries_of(slots[quiet])
    monitor, weight = windows.monitor[entries], 10 ** (windows.rssi[entries] / 40)
    total = np.bincount(row, weight, len(quiet))

    def most(which: Mask) -> Mask:
        return np.bincount(row, weight * which, len(quiet)) > total / 2

    def latest(times: Floats) -> Floats:
        found = np.full(len(quiet), -np.inf)
        np.maximum.at(found, row, np.where(status.listening, times, -np.inf)[monitor])
        return found

    # After an outage the silence counts from their return. It never counts beyond their last report.
    unbroken = most(status.listening_since[monitor] <= last[quiet][row])
    since, until = np.where(unbroken, last[quiet], latest(status.listening_since)), latest(status.reported)
    watched = most(status.listening[monitor])
    if status.listening.sum() >= max(len(status.names) / 2, 1):
        anywhere = total == 0
        watched[anywhere], until[anywhere] = True, status.reported[status.listening].max()
        since[anywhere] = np.median(status.listening_since[status.listening])

    silence_s, down = np.zeros(len(slots)), np.zeros(len(slots), bool)
    silence_s[quiet[watched]] = until[watched] - np.maximum(since, last[quiet])[watched]
    down[quiet] = ~watched
    return silence_s, down
