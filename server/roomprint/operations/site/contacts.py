"""When each monitor's radio was last heard from, and what it said of itself."""

from dataclasses import dataclass
from typing import Final

from roomprint.science.tracking import monitors
from roomprint.storage.models import MonitorRadio
from roomprint_shared.wire import Health, Radio

# Contacts are kept in memory and written down this often, which spares an SD card.
WRITE_EVERY_S: Final = 10.0
# The problem of a monitor that ingest has found deaf. It is stored, and recognised after a restart.
WENT_DEAF: Final = "it is in touch, but it stopped hearing all its devices at once"


@dataclass(frozen=True, slots=True)
class Contact:
    """A radio's latest batch: its Unix time, and the cadence and health known by then."""

    time: float
    cadence_s: float | None = None  # between its reports, once known
    health: Health | None = None
    gaps_s: tuple[float, ...] = ()  # the last few between its reports; they are not stored

    @classmethod
    def stored(cls, row: MonitorRadio) -> "Contact | None":
        """The contact last written for a radio, or None if it has never reported."""
        if row.last_contact is None:
            return None
        return cls(row.last_contact, row.cadence_s, Health.model_validate(row.health) if row.health else None)

    @property
    def listening(self) -> bool:
        """Whether it says that it is capturing. One that reports no health is taken to be."""
        return self.health is None or (self.health.listening and self.health.mode == "capture")

    @property
    def takes_orders(self) -> bool:
        """Whether it can be told to change mode, as our agent can and other systems' nodes cannot."""
        return self.health is not None and self.health.takes_orders

    @property
    def cannot_beacon(self) -> bool:
        """Whether it is known to be another system's node. The server can still idle one, by ignoring it."""
        return self.health is not None and not self.health.takes_orders

    @property
    def deaf(self) -> bool:
        """It is in touch, but says that its radio has a fault."""
        return self.health is not None and not self.health.listening and self.health.problem is not None

    def is_up(self, now: float) -> bool:
        """Whether it has reported recently enough, given its cadence."""
        return monitors.is_up(now - self.time, self.cadence_s)

    def is_working(self, now: float) -> bool:
        """Whether it is up, and reports no fault. One that was told to idle is working."""
        return self.is_up(now) and not self.deaf


# By monitor id and radio.
Contacts = dict[tuple[int, Radio], Contact]


def next_contact(last: Contact | None, now: float, cadence_s: float | None, health: Health | None) -> Contact:
    """The contact after a batch. Missing health is kept, and a missing cadence is learned from the gap."""
    if last is None:
        return Contact(now, cadence_s, health)
    gaps_s = monitors.with_gap(last.gaps_s, now - last.time)
    return Contact(now, cadence_s or monitors.cadence_of(gaps_s), health or last.health, gaps_s)
