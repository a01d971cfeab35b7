"""Judging a monitor by what it delivers. One that stays in touch while its radio hangs is not listening.

Silence alone is no fault, since a room may be empty. But devices that leave fade out one by one, so a monitor
that loses several well-heard ones at the same moment has gone deaf. It stays so until it delivers again.
"""

from typing import Final, NamedTuple

from roomprint.operations.site.contacts import WENT_DEAF
from roomprint.science.tracking.monitors import is_up
from roomprint.storage.journal import Entry
from roomprint_shared.wire import Health

# Well before a device is called away, and after three of ESPresense's telemetry messages.
DEAF_AFTER_S: Final = 45.0
_SILENT_CADENCES: Final = 2.2  # for a slower monitor: two missed reports, and some slack
# More than one person carries.
DEVICES_LOST_TOGETHER: Final = 4
# A fainter device, or one this far below its usual level, may be on its way out of range.
WELL_HEARD_DBM: Final = -85.0
FADING_DB: Final = 6.0
# Two of a node's reports.
_TOGETHER_S: Final = 10.0
_TOGETHER_CADENCES: Final = 1.5  # for a slower monitor: each device's last report, and some slack
# A batch's first readings are a large enough sample, and keep the cost from growing with the crowd.
_SAMPLE: Final = 12
_REMEMBERED: Final = 100  # devices; past this, the half heard longest ago are forgotten
_USUAL_WEIGHT: Final = 0.1  # of each reading, in a device's usual level
_FIX: Final = "restart it; if this happens often, update its firmware or replace it"


class _LastReading(NamedTuple):
    time: float
    usual_dbm: float
    is_steady: bool


class DeafnessCheck:
    """What one radio of one monitor has delivered lately. Times are steady seconds."""

    def __init__(self, *, is_deaf: bool) -> None:
        self._is_deaf = is_deaf
        self._devices: dict[str, _LastReading] = {}  # by device key, or by the name of another monitor
        self._reported = self._last = 0.0  # when it last sent a batch, and last heard anything
        self._counts_frames = False

    def judge(
        self, entry: Entry, health: Health | None, now: float, cadence_s: float | None, site_heard: float
    ) -> Health | None:
        """The last known health, overruled if need be. `site_heard` is when any monitor last delivered."""
        if not is_up(now - self._reported, cadence_s):
            self._devices.clear()  # they may have left while it was out of touch
        self._reported = now
        if health and health.problem == WENT_DEAF:
            health = health.model_copy(update={"listening": True, "problem": None, "fix": None})
        if entry.readings or entry.links:
            self._hear([*(reading[:2] for reading in entry.readings[:_SAMPLE]), *entry.links[:_SAMPLE]], now)
        elif health and (health.mode != "capture" or not health.listening or health.chosen_only):
            self._devices.clear()  # its silence is explained, or is for its hub to judge
            return health
        elif not (health and health.frames_per_s):
            self._is_deaf = self._is_deaf or self._has_gone_deaf(now, cadence_s or 0, site_heard)
            return _deaf(health) if self._is_deaf else health
        self._last, self._is_deaf = now, False
        # Our agents also count frames, and recover by themselves where they expect traffic.
        self._counts_frames |= bool(health and health.frames_per_s and not health.takes_orders)
        return health

    def _hear(self, levels: list[tuple[str, float]], now: float) -> None:
        if len(self._devices) > _REMEMBERED:
            self._devices = dict(list(self._devices.items())[-_REMEMBERED // 2 :])
        for key, rssi in levels:
            if (last := self._devices.pop(key, None)) is None:
                self._devices[key] = _LastReading(now, rssi, False)
            else:
                usual_dbm = last.usual_dbm + _USUAL_WEIGHT * (rssi - last.usual_dbm)
                self._devices[key] = _LastReading(
                    now, usual_dbm, rssi >= max(WELL_HEARD_DBM, usual_dbm - FADING_DB)
                )

    def _has_gone_deaf(self, now: float, cadence_s: float, site_heard: float) -> bool:
        if not self._devices or now - self._last < max(DEAF_AFTER_S, _SILENT_CADENCES * cadence_s):
            return False
        devices, self._devices = self._devices.values(), {}
        # A frame counter is reported up to half a minute after the last frame.
        since = self._last - (
            DEAF_AFTER_S if self._counts_frames else max(_TOGETHER_S, _TOGETHER_CADENCES * cadence_s)
        )
        lost = sum(each.is_steady and each.time >= since for each in devices)
        if self._counts_frames:  # and has stopped too
            return lost > 0
        # If no monitor hears anything, the devices may have been switched off together.
        return lost >= DEVICES_LOST_TOGETHER and site_heard > self._last + _TOGETHER_S


def _deaf(health: Health | None) -> Health:
    fault = {"listening": False, "problem": WENT_DEAF, "fix": _FIX}
    return (health or Health(mode="capture", takes_orders=False)).model_copy(update=fault)
