"""Sends a recording to a server as its monitors would have, through the same tally and uplink."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

from roomprint_agent.capture_files import NotACaptureError
from roomprint_agent.captures import read_capture
from roomprint_agent.frames.heard import Heard
from roomprint_agent.frames.levels import LevelCheck
from roomprint_agent.tally import Tally
from roomprint_agent.uplink import BATCH_S, Uplink
from roomprint_shared.errors import (
    BadInputError,
    ForbiddenError,
    NotFoundError,
    UnauthorizedError,
    UnavailableError,
)
from roomprint_shared.tables import reading_rows
from roomprint_shared.uptime import uptime_s
from roomprint_shared.wire import RADIOS, Health, Orders, Radio, is_possible

log = logging.getLogger(__name__)

# At the end, how long to go on trying a server that takes nothing.
PATIENCE_S: Final = 60.0
_CAPTURE_SUFFIXES: Final = {".pcap", ".pcapng", ".cap", ".btsnoop"}


class Recorded(NamedTuple):
    """One reading of a recording, at its time in Unix seconds."""

    time: float
    monitor: str
    radio: Radio
    heard: Heard


def read_recording(path: Path, monitor: str | None, radio: Radio | None) -> list[Recorded]:
    """A capture, as heard by `monitor`; or a readings table, cut down to `monitor` if one is named."""
    try:
        captured = list(read_capture(path, clients_only=True))
    except NotACaptureError:
        if _CAPTURE_SUFFIXES.intersection(path.suffixes):
            raise
        recording = _table(path, monitor, radio)
    else:
        if monitor is None:
            raise BadInputError("a capture does not say which monitor made it: give --monitor, or its token")
        recording = [Recorded(at, monitor, its, heard) for at, its, heard in captured if radio in (None, its)]
        recording = _with_usable_levels(recording, path.name)
    if not recording:
        raise BadInputError(f"{path.name} has no readings of devices" + (f" at {monitor}" if monitor else ""))
    return sorted(recording, key=lambda each: each.time)


def _with_usable_levels(recording: list[Recorded], name: str) -> list[Recorded]:
    """Refuses a radio's readings if its driver's levels are all useless, and leaves out single bad ones."""
    for radio in RADIOS:
        levels = LevelCheck(least_frames=1)
        levels.add([each.heard for each in recording if each.radio == radio])
        if problem := levels.problem():
            said = f"{name}: the {radio} adapter that made it {problem}. Use another adapter or driver"
            if not levels.usable:
                raise BadInputError(said)
            log.warning("%s", said)
    usable = [each for each in recording if is_possible(each.heard.rssi)]
    if skipped := len(recording) - len(usable):
        log.warning("%s: skipped %d frame(s) with an impossible signal level", name, skipped)
    return usable


def _table(path: Path, monitor: str | None, radio: Radio | None) -> list[Recorded]:
    rows = [row for row in reading_rows(path) if monitor in (None, row.monitor)]
    if radio is None:
        radio = "wifi" if any(row.channel for row in rows) else "ble"
        log.info("sending these as %s readings; --radio says otherwise", radio)
    return [
        Recorded(
            row.time,
            row.monitor,
            radio,
            Heard(row.device, row.rssi, row.channel if radio == "wifi" else None),
        )
        for row in rows
    ]


@dataclass(eq=False)
class _Replayed:
    """A radio that goes on capturing whatever it is told."""

    monitor: str
    radio: Radio
    tally: Tally = field(default_factory=Tally)
    frames_per_s: float = 0

    def health(self, now: float) -> Health:
        return Health(mode="capture", frames_per_s=self.frames_per_s, dropped=self.tally.dropped)

    def obey(self, orders: Orders, now: float) -> None:
        pass


def replay(
    recording: Sequence[Recorded],
    uplink: Uplink,
    speed: float,
    progress: Callable[[float], None] = lambda _: None,
    clock: Callable[[], float] = uptime_s,
    sleep: Callable[[float], None] = time.sleep,
) -> None:
    """Play the recording from now, `speed` times as fast. `progress` gets the share done."""

    def send_until(deadline: float) -> None:
        # A server that is too slow for the speed must not be starved of the batches that are due.
        while (wait_s := uplink.step()) == 0 or clock() < deadline:
            if isinstance(uplink.failure, UnauthorizedError | ForbiddenError | NotFoundError):
                raise uplink.failure
            if clock() >= deadline + BATCH_S:
                return
            sleep(max(0.0, min(wait_s, deadline - clock())))

    start, first = clock(), recording[0].time
    length_s = (recording[-1].time - first) / speed
    radios: dict[tuple[str, Radio], _Replayed] = {}
    position = 0
    while position < len(recording):
        now = clock()
        counts: defaultdict[_Replayed, int] = defaultdict(int)
        while position < len(recording) and (at := start + (recording[position].time - first) / speed) <= now:
            _, monitor, radio, heard = recording[position]
            if (monitor, radio) not in radios:  # a monitor listens from its first reading
                radios[monitor, radio] = _Replayed(monitor, radio)
                uplink.enlist(radios[monitor, radio])
            radios[monitor, radio].tally.add([heard], at)
            counts[radios[monitor, radio]] += 1
            position += 1
        for each in radios.values():
            each.frames_per_s = counts[each] / BATCH_S
            uplink.submit(each, now, each.tally.take(now))
        progress(min(1.0, (now - start) / length_s) if length_s else 1.0)
        send_until(min(now + BATCH_S, start + length_s + 0.001))

    waiting, since = uplink.spool.depth.total(), clock()
    while left := uplink.spool.depth.total():
        if left < waiting:
            waiting, since = left, clock()
        elif clock() - since > PATIENCE_S:
            raise UnavailableError(f"gave up with {left} batch(es) unsent: {uplink.failure}")
        send_until(clock() + BATCH_S / 10)
