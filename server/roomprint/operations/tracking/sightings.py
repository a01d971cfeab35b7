"""When each enrolled device was first and last heard in its zone, which is what stays are made from."""

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Final, NamedTuple, TypeVar

from roomprint.science.tracking import AWAY_AFTER_S, WINDOW_S, Tick
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint_shared.wire import Radio

# All devices' last-heard times are written together this often, which is what a crash can lose of them.
REPORT_EVERY_S: Final = 60.0
# A shorter break in listening, such as a monitor's turn in a self-survey, is no outage.
SHORTEST_OUTAGE_S: Final = 10.0
# A device that turns up in another zone after a pause is placed there within this time.
SETTLING_S: Final = 15.0


class Move(NamedTuple):
    """An enrolled device has settled in a zone, or (None) in none. Times are None where they are unknown."""

    time: float
    radio: Radio
    device: str
    zone: str | None
    last_heard: float | None = None  # in the zone that it left
    first_heard: float | None = None  # in this one
    away: bool = False  # it is in no zone because it has fallen silent


class Sighting(NamedTuple):
    """A device has been heard without moving or, if `lost`, an outage has made it impossible to follow."""

    time: float
    radio: Radio
    device: str
    zone: str | None
    last_heard: float | None
    first_heard: float | None  # since its last sighting
    lost: bool = False


Report = TypeVar("Report", Move, Sighting)


def shifted(report: Report, seconds: float) -> Report:
    """The same by a clock that is so far ahead."""
    return report._replace(
        time=report.time + seconds,
        last_heard=report.last_heard and report.last_heard + seconds,
        first_heard=report.first_heard and report.first_heard + seconds,
    )


@dataclass(slots=True)
class _Heard:
    """One device's times. Readings from while its zone was not listened to are left out."""

    zone: str | None = None
    last: float | None = None
    before_pause: float | None = None
    after_pause: float = -math.inf
    unreported: float | None = None  # the first that no move or sighting has told of
    unavailable: tuple[float, float] = (-math.inf, -math.inf)  # its latest such span
    lost: bool = False

    def add(self, time: float) -> None:
        if time > max(self.last or 0, self.unavailable[1] - WINDOW_S) + 0.001:  # allowing for rounding
            if self.last is None or time - self.last > WINDOW_S:
                self.before_pause, self.after_pause = self.last, time
            self.last, self.unreported = time, self.unreported or time


class SightingLog:
    """Turns one tracker's ticks into moves and sightings."""

    def __init__(self, radio: Radio) -> None:
        self._radio = radio
        self._devices: dict[str, _Heard] = {}
        self._restored: dict[str, float] = {}
        self._ticked: float | None = None
        self._reported = -math.inf

    def restore(self, device: str, last_heard: float) -> None:
        """Before the first tick, a device that was in a zone when the last tracker stopped."""
        self._restored[device] = last_heard

    def advance(self, tick: Tick, enrolled: Container[str]) -> tuple[list[Sighting], list[Move]]:
        """What a tick shows. The sightings come before the moves."""
        now, previous = tick.time, self._ticked
        sightings, moves, self._ticked = self._interrupted(previous, now), [], now
        # A leave and an enter of the same tick are one move.
        moved = {event.device for event in tick.events}
        rows = [row for row, device in enumerate(tick.devices) if device in enrolled]
        columns = (column[rows].tolist() for column in (tick.state, tick.age_s, tick.settled_zone))
        before, self._devices = self._devices, {}
        for row, state, age_s, zone in zip(rows, *columns, strict=True):
            device = tick.devices[row]
            heard = self._devices[device] = before.get(device) or _Heard()
            if state == "unavailable":
                heard.unavailable = heard.unavailable[0] if heard.unavailable[1] == previous else now, now
            else:
                heard.add(now - age_s)
            if device in moved:
                moves.append(self._move(device, now, zone or None, away=state == "away"))
                continue
            heard.zone = zone or None
            if heard.lost and heard.unreported and now - heard.unreported >= SETTLING_S:
                sightings.append(self._sighting(device, now))
            elif (
                state == "unavailable" and not heard.lost and now - heard.unavailable[0] >= SHORTEST_OUTAGE_S
            ):
                sightings.append(self._sighting(device, now, lost=True))
        if now - self._reported >= REPORT_EVERY_S:
            sightings += self.unreported(now)
        return sightings, moves

    def unreported(self, now: float) -> list[Sighting]:
        """A sighting of each device that has been heard since its last."""
        self._reported = now
        due = [device for device, heard in self._devices.items() if heard.unreported and not heard.lost]
        return [self._sighting(device, now) for device in due]

    def _interrupted(self, previous: float | None, now: float) -> list[Sighting]:
        """The devices that are lost because nothing was tracked for a while, as when the server was down."""
        if previous is None:
            # After a shorter stop, the journal's last minutes are tracked again, and show the break.
            self._devices = {
                key: _Heard() for key, time in self._restored.items() if now - time > AWAY_AFTER_S
            }
        elif now - previous <= DOWN_AFTER_S:
            return []
        followed = [device for device, heard in self._devices.items() if not heard.lost]
        return [self._sighting(device, previous or now, lost=True) for device in followed]

    def _move(self, device: str, now: float, zone: str | None, *, away: bool) -> Move:
        heard = self._devices[device]
        left = arrived = heard.last
        if not away and now - heard.after_pause <= SETTLING_S:
            left, arrived = heard.before_pause, heard.after_pause
        heard.zone, heard.lost, heard.after_pause = zone, False, -math.inf
        heard.unreported = heard.last if zone else None
        return Move(now, self._radio, device, zone, left, arrived, away)

    def _sighting(self, device: str, now: float, *, lost: bool = False) -> Sighting:
        heard = self._devices[device]
        first, heard.unreported, heard.lost = heard.unreported, None, lost
        return Sighting(now, self._radio, device, heard.zone, heard.last, first, lost)
