"""What a device's silence means, which depends on whether anyone was there to hear it."""

from typing import Final

import numpy as np

from roomprint.science.fingerprints import Floats, Ints, Mask
from roomprint.science.tracking.monitors import WINDOW_S, RollCall
from roomprint.science.tracking.windows import Windows

STALE_AFTER_S: Final = 60.0  # an idle phone sends a burst every 30 s, and one may be missed
AWAY_AFTER_S: Final = 180.0  # of silence while its monitors listened
UNSURE_BELOW: Final = 0.5  # confidence
STATES: Final = np.array(["away", "unavailable", "outside", "stale", "unsure", "present"])


def silences(windows: Windows, slots: Ints, last: Floats, roll: RollCall, now: float) -> tuple[Floats, Mask]:
    """For how long each device has gone unheard by listening monitors; and whether those are down.

    Its monitors are those that heard it last, the louder the more. A device that has not been heard
    since a restart could be near any monitor.
    """
    quiet = np.flatnonzero(now - last > WINDOW_S)
    entries, row = windows.entries_of(slots[quiet])
    monitor, weight = windows.monitor[entries], 10 ** (windows.rssi[entries] / 40)
    total = np.bincount(row, weight, len(quiet))
    up = np.bincount(row, weight * roll.listening[monitor], len(quiet))
    # If most were down at some time since then, the silence counts from when the last one returned.
    back = roll.listening_since[monitor] > last[quiet][row]
    was_down = np.bincount(row, weight * back, len(quiet)) >= total / 2
    returned = np.full(len(quiet), -np.inf)
    np.maximum.at(returned, row, np.where(roll.listening[monitor], roll.listening_since[monitor], -np.inf))
    watched_since = np.where(up > total / 2, np.where(was_down, returned, -np.inf), np.inf)
    if len(roll.names):
        watched_since[total == 0] = np.sort(roll.listening_since)[(len(roll.names) - 1) // 2]

    silence_s, down = np.zeros(len(slots)), np.zeros(len(slots), bool)
    down[quiet] = np.isposinf(watched_since)
    silence_s[quiet] = np.maximum(now - np.maximum(last[quiet], watched_since), 0)
    return silence_s, down
