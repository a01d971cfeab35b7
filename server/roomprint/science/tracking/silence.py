"""What a device's silence means, which depends on whether anyone was there to hear it."""

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.tracking.monitors import MonitorStatus, amplitude
from roomprint.science.tracking.windows import Windows


def silences(windows: Windows, slots: Ints, last: Floats, status: MonitorStatus) -> tuple[Floats, Mask]:
    """For how long each device has gone unheard by listening monitors; and whether those are down.

    Its monitors are those that heard it last, the louder the more. A device that has not been heard
    since a restart could be near any monitor.
    """
    entries, row = windows.entries_of(slots)
    monitor, weight = windows.monitor[entries], amplitude(windows.rssi[entries])
    total = np.bincount(row, weight, len(slots))

    def most(which: Mask) -> Mask:
        return np.bincount(row, weight * which, len(slots)) > total / 2

    def latest(times: Floats) -> Floats:
        found = np.full(len(slots), -np.inf)
        np.maximum.at(found, row, np.where(status.listening, times, -np.inf)[monitor])
        return found

    # After an outage the silence counts from their return. It never counts beyond their last report.
    unbroken = most(status.listening_since[monitor] <= last[row])
    since, until = np.where(unbroken, last, latest(status.listening_since)), latest(status.reported)
    watched = most(status.listening[monitor])
    if status.listening.sum() >= max(len(status.names) / 2, 1):
        anywhere = total == 0
        watched[anywhere], until[anywhere] = True, status.reported[status.listening].max()
        since[anywhere] = np.median(status.listening_since[status.listening])

    silence_s = np.zeros(len(slots))
    silence_s[watched] = until[watched] - np.maximum(since, last)[watched]
    return silence_s, ~watched
