"""When each monitor's radio was last heard from, and what it said of itself."""

from dataclasses import dataclass
from typing import Final

from roomprint.storage.models import MonitorRadio
from roomprint_shared.wire import Health, Radio

# Contacts are kept in memory and written down this often, which spares an SD card.
WRITE_EVERY_S: Final = 10.0
# Two writes missed, and some slack: so a replica that sees only the written ones agrees.
DOWN_AFTER_S: Final = 25.0
MISSED_REPORTS: Final = 3
# The slowest monitors that we know scan once in 65 s. A longer gap was an outage, not a habit.
SLOWEST_CADENCE_S: Final = 70.0


@dataclass(frozen=True, slots=True)
class Contact:
    """A radio's latest batch: its Unix time, and the cadence and health known by then."""

    time: float
    cadence_s: float | None = None  # between its reports, once known
    health: Health | None = None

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
    def deaf(self) -> bool:
        """It is in touch, but says that its radio has a fault."""
        return self.health is not None and not self.health.listening and self.health.problem is not None

    def is_up(self, now: float) -> bool:
        """Whether it has reported recently enough, given its cadence."""
        return now - self.time <= max(DOWN_AFTER_S, MISSED_REPORTS * (self.cadence_s or 0))


# By monitor id and radio.
Contacts = dict[tuple[int, Radio], Contact]


def next_contact(last: Contact | None, now: float, cadence_s: float | None, health: Health | None) -> Contact:
    """The contact after a batch. Missing health is kept, and a missing cadence is learned from the gap."""
    if last is None:
        return Contact(now, cadence_s, health)
    if cadence_s is None:
        gap_s = min(now - last.time, SLOWEST_CADENCE_S)
        cadence_s = gap_s if last.cadence_s is None else 0.8 * last.cadence_s + 0.2 * gap_s
    return Contact(now, cadence_s, health or last.health)
