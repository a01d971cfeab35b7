"""Where and when an enrolled device was last heard, however long ago that is."""

import math
from collections.abc import Sequence

from pydantic import Field

from roomprint.operations.schema import Output
from roomprint.operations.site.config import device_key
from roomprint.operations.tracking.snapshots import EstimateSnapshot, find
from roomprint.storage.models import Device


class LastSeen(Output):
    """The last zone that a device was heard in. It outlasts the device's being away, and a restart."""

    zone: str | None = Field(description="Null if it has never been placed in one.")
    time: float = Field(description="In Unix seconds.")


def of(device: Device, snapshots: Sequence[EstimateSnapshot]) -> LastSeen | None:
    """From the trackers while they follow the device, since what is stored is up to a minute behind."""
    if found := find(snapshots, device_key(device.id)):
        snapshot, row = found
        zone, time = str(snapshot.settled_zone[row]) or None, snapshot.time - float(snapshot.age_s[row])
        if snapshot.state[row] != "unavailable" and math.isfinite(time) and (zone or not device.last_zone):
            return LastSeen(zone=zone, time=round(time, 3))
    return None if device.last_seen is None else LastSeen(zone=device.last_zone, time=device.last_seen)
