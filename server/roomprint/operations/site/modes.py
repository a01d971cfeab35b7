"""Telling monitors to capture, beacon or idle. They hear of it in the answer to their next batch."""

from typing import Final

from pydantic import Field

from roomprint.operations.schema import Input
from roomprint.operations.site.contacts import Contact
from roomprint.storage.models import Floor, Monitor
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import RADIOS, Mode, Name, Radio

# A site that beacons locates nobody, so a survey that is forgotten must end by itself.
BEACON_MINUTES: Final = 60


class ModeChange(Input):
    """A mode, the monitors and radios to put in it, and for how long."""

    mode: Mode
    radio: Radio | None = Field(None, description="Unset: both.")
    floor: Name | None = Field(None, description="Only this floor's monitors.")
    monitor: Name | None = Field(None, description="Only this monitor.")
    minutes: float | None = Field(
        None, gt=0, le=7 * 1_440, description=f"Then back to capture. For beacon, {BEACON_MINUTES} if unset."
    )


def switch(site: OpenSite, change: ModeChange) -> list[str]:
    """Set the mode of the chosen monitors, and return their names. Those that cannot beacon are left out."""
    chosen = [site.named(Monitor, change.monitor)] if change.monitor else site.all(Monitor)
    if change.floor:
        site.named(Floor, change.floor)
        chosen = [monitor for monitor in chosen if monitor.floor == change.floor]
    if change.mode == "beacon":
        if change.monitor and any(map(_cannot_beacon, chosen)):
            raise ConflictError(f"{change.monitor!r} cannot beacon; only roomprint's own agent can")
        chosen = [monitor for monitor in chosen if not _cannot_beacon(monitor)]
    minutes = change.minutes or (BEACON_MINUTES if change.mode == "beacon" else None)
    until = site.now + 60 * minutes if minutes and change.mode != "capture" else None
    for monitor in chosen:
        for radio in (change.radio,) if change.radio else RADIOS:
            row = monitor.radio(radio)
            row.mode, row.mode_until = change.mode, until
    site.reconfigured()
    return [monitor.name for monitor in chosen]


def _cannot_beacon(monitor: Monitor) -> bool:
    contacts = [contact for row in monitor.radios if (contact := Contact.stored(row))]
    return bool(contacts) and all(contact.cannot_beacon for contact in contacts)
