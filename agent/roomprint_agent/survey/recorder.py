"""Records one walk: scans on one thread, typed lines on another, and the server on this one."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Final, Literal
from uuid import uuid4

from roomprint_agent.radios.base import RadioError
from roomprint_agent.survey.coverage import coverage_lines, status_line
from roomprint_agent.survey.instructions import Interpreter, mark
from roomprint_agent.survey.outbox import Outbox
from roomprint_agent.survey.scanners import SCAN_S, Scanner
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.uptime import uptime_s
from roomprint_shared.walks import Mark, Scan

log = logging.getLogger(__name__)

# "leave" ends our part in a walk and leaves it open.
Ending = Literal["done", "discard", "leave"]

# A monitor hears of the survey within a second, and a slow one needs this long to start hostapd.
_BEACONS_PATIENCE_S: Final = 45
_EXCHANGE_S: Final = 1.0
_STATUS_S: Final = 5.0


@dataclass(frozen=True)
class Stay:
    """A survey of one place, with nothing to type."""

    mark: Mark
    seconds: float


class Recorder:
    """Runs the scanner and sends what it hears, while telling the surveyor how the walk stands."""

    def __init__(self, outbox: Outbox, scanner: Scanner | None, say: Callable[[str], None]) -> None:
        """With no scanner, the monitors are listening to a carried device."""
        self._outbox, self._scanner, self._say = outbox, scanner, say
        self._scans: SimpleQueue[tuple[float, Scan]] = SimpleQueue()
        self._lines: SimpleQueue[tuple[float, str | None]] = SimpleQueue()
        self._stopping = threading.Event()
        self._scanning = threading.Thread(target=self._scan, args=[scanner], daemon=True)
        self._status_at = 0.0
        self._enough = {zone.zone for zone in outbox.walk.zones if zone.enough}

    def start(self) -> None:
        """Start scanning once the monitors beacon; before that, they would be recorded as not heard."""
        if self._scanner is None:
            return
        self._say("waiting for the monitors to beacon")
        deadline = uptime_s() + _BEACONS_PATIENCE_S
        while silent := [beacon.monitor for beacon in self._outbox.walk.beacons if not beacon.beaconing]:
            if uptime_s() > deadline:
                log.warning("not beaconing, and so left out: %s", ", ".join(silent))
                break
            time.sleep(_EXCHANGE_S / 2)
            self._outbox.exchange()
        if len(silent) == len(self._outbox.walk.beacons):
            raise ConflictError(f"no monitor is beaconing on {self._outbox.walk.radio}; see their health")
        self._scanning.start()

    def stay(self, stay: Stay) -> None:
        """Record at one place for the given time, or until someone else closes the walk."""
        # The server ends the stay too, in case this machine dies.
        self._outbox.add(uptime_s(), stay.mark.model_copy(update={"seconds": stay.seconds}))
        self._say(f"recording for {stay.seconds:g} s; turn round slowly")
        end = uptime_s() + stay.seconds
        while (left_s := end - uptime_s()) > 0 and self._exchange():
            time.sleep(min(left_s, _EXCHANGE_S))

    def follow(self, lines: Iterable[str], interpreter: Interpreter, *, at_end: Ending | None) -> Ending:
        """Act on typed lines. With no `at_end`, go on after the last until the walk is finished."""
        threading.Thread(target=self._listen, args=[lines], daemon=True).start()
        self._prompt(interpreter)
        while self._exchange():
            with suppress(Empty):
                typed_at, line = self._lines.get(timeout=_EXCHANGE_S)
                if ending := at_end if line is None else self._act(typed_at, line, interpreter):
                    return ending
        return "leave"

    def stop(self, *, pause: bool) -> None:
        """Stop recording and send what is left, however long the server takes to come back."""
        if pause:
            self._outbox.add(uptime_s(), mark("pause"))
        self._stopping.set()
        if self._scanning.is_alive():
            self._scanning.join()
        while self._exchange() and self._outbox.waiting:
            time.sleep(_EXCHANGE_S)

    def _act(self, typed_at: float, line: str, interpreter: Interpreter) -> Ending | None:
        try:
            instruction = interpreter.read(line)
            if instruction == "done" or instruction == "discard":
                return instruction
            if instruction == "undo":
                interpreter.take_back(self._outbox.undo())
            elif isinstance(instruction, Mark):
                self._outbox.add(typed_at, instruction)
        except BadInputError as error:
            self._say(str(error))
            return None
        self._exchange()
        self.show_coverage()
        self._prompt(interpreter)
        return None

    def _prompt(self, interpreter: Interpreter) -> None:
        if corner := interpreter.next_corner:
            self._say(f"press Enter at {corner[0]:g},{corner[1]:g}")

    def show_coverage(self) -> None:
        """Print each zone's coverage, as the server last reported it."""
        for line in coverage_lines(self._outbox.walk):
            self._say(line)

    def _exchange(self) -> bool:
        """Whether the walk is still open."""
        while not self._scans.empty():
            self._outbox.add(*self._scans.get())
        try:
            self._outbox.exchange()
        except ConflictError:
            self._outbox.call("GET")
            if self._outbox.walk.state == "open":
                raise
        walk = self._outbox.walk
        for zone in walk.zones:
            if zone.enough and zone.zone not in self._enough:
                self._enough.add(zone.zone)
                self._say(f"{zone.zone} has enough")
        if uptime_s() >= self._status_at and self._outbox.reachable:
            self._status_at = uptime_s() + _STATUS_S
            self._say(status_line(walk))
        return walk.state == "open"

    def _listen(self, lines: Iterable[str]) -> None:
        try:
            for line in lines:
                self._lines.put((uptime_s(), line))
        finally:
            self._lines.put((uptime_s(), None))

    def _scan(self, scanner: Scanner) -> None:
        failure = ""
        while not self._stopping.is_set():
            beacons, began = self._outbox.walk.beacons, uptime_s()
            channels = sorted({beacon.channel for beacon in beacons if beacon.channel})
            try:
                levels = scanner.scan(channels)
            except (RadioError, OSError) as error:  # and no scan is sent, for it would say "heard nothing"
                if str(error) != failure:
                    log.warning("cannot scan, but trying again: %s", failure := str(error))
                self._stopping.wait(SCAN_S)
                continue
            rssi = {beacon.monitor: levels[beacon.address] for beacon in beacons if beacon.address in levels}
            scan = Scan(id=uuid4().hex, rssi=rssi, channel=channels[0] if channels else None)
            self._scans.put(((began + uptime_s()) / 2, scan))
