"""Enrolling a device by holding it near a monitor: the one time that strangers' addresses are shown."""

from typing import Final

from pydantic import Field

from roomprint.operations.schema import Output
from roomprint.operations.site import near_misses
from roomprint.operations.site.devices import rotation_warning
from roomprint.storage.models import Monitor
from roomprint.storage.store import OpenSite
from roomprint_shared.addresses import canonical
from roomprint_shared.wire import Radio, Reading

WINDOW_S: Final = 60.0
# Few enough that people further from the monitor than the device in hand are not listed.
LOUDEST: Final = 5


class Candidate(Output):
    """A stranger heard during an enrolment window, with its strongest level in dBm."""

    address: str = Field(description="What to enrol it by: its beacon identity, if it has one.")
    sent_from: str = Field(description="The address in its frames.")
    radio: Radio
    rssi: float
    warning: str | None


class Window(Output):
    """An enrolment window: the time that it has left, and what has been heard in it."""

    seconds_left: float
    candidates: list[Candidate] = Field(description="The loudest first.")


def open_window(site: OpenSite, monitor: str) -> None:
    """Start listing the loudest strangers that this monitor hears, for `WINDOW_S`."""
    site.named(Monitor, monitor).enrolling_until = site.now + WINDOW_S


def close_window(site: OpenSite, monitor: str) -> None:
    """Stop listing strangers at this monitor."""
    site.named(Monitor, monitor).enrolling_until = None


def loudest(candidates: list[Candidate]) -> list[Candidate]:
    """The few strongest, loudest first. A tag with several kinds of advert is listed once, as a beacon."""
    strongest_last = sorted(candidates, key=lambda candidate: candidate.rssi)
    # Sorted, so that the choice between one tag's identities does not change while someone is picking.
    beacons = {
        c.sent_from: c for c in sorted(candidates, key=lambda c: c.address) if c.address != c.sent_from
    }
    by_address = {}
    for candidate in strongest_last:
        named = beacons.get(candidate.sent_from, candidate)
        by_address[named.address] = named.model_copy(update={"rssi": candidate.rssi})
    return sorted(by_address.values(), key=lambda candidate: -candidate.rssi)[:LOUDEST]


class Candidates:
    """The loudest strangers of each open window, in memory only, by monitor id and the end of its window."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, float], list[Candidate]] = {}

    def hear(self, window: tuple[int, float], radio: Radio, readings: list[Reading]) -> None:
        """Add strangers' readings to a window, and keep only its loudest."""
        candidates = (_candidate(reading, radio) for reading in readings)
        heard = [c for c in candidates if "irk:" not in (c.address + c.sent_from).lower()]
        self._held[window] = loudest([*self.of(window), *heard])

    def of(self, window: tuple[int, float]) -> list[Candidate]:
        """A window's candidates, loudest first."""
        return self._held.get(window, [])

    def keep_only(self, windows: set[tuple[int, float]]) -> None:
        """Forget the addresses heard in every other window."""
        for window in self._held.keys() - windows:
            del self._held[window]


def _candidate(reading: Reading, radio: Radio) -> Candidate:
    sent_from = near_misses.as_input(canonical(reading["address"]))
    address = near_misses.as_input(canonical(beacon)) if (beacon := reading.get("beacon")) else sent_from
    warning = rotation_warning(address, radio, reading.get("random"))
    return Candidate(address=address, sent_from=sent_from, radio=radio, rssi=reading["rssi"], warning=warning)
