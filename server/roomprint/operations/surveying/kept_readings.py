"""Reading the journal back: as a recording, or as the fingerprints that one enrolled device gave."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Final, NamedTuple

import numpy as np

from roomprint.operations.site.config import SiteConfig
from roomprint.science.data.bands import to_reference
from roomprint.science.data.fingerprints import Readings
from roomprint.science.data.survey import Survey
from roomprint.science.tracking import WINDOW_S
from roomprint.science.tracking.monitors import SLOWEST_CADENCE_S
from roomprint.science.tracking.recorded import Listening, recorded_fingerprints
from roomprint.science.tracking.spots import FAINTEST_DBM
from roomprint.storage.journal import ENROLLED_PREFIX, HEARTBEAT_S, Entry, Journal
from roomprint_shared.wire import RADIOS, Radio

# About 300,000 readings, and a second's work. On a busy site it shortens the span that is read.
MAX_BYTES: Final = 10_000_000
# Where other devices were is taken from so long before the device was last heard.
OTHERS_S: Final = 60.0

# Time, monitor, device key, dBm and channel.
Row = tuple[float, str, str, float, int]


class Kept(NamedTuple):
    """What the journal has of one device in a span of time."""

    radio: Radio
    fingerprints: Survey  # unlabelled, one for each second in which it was heard
    others: dict[str, dict[str, float]]  # the other enrolled devices' mean dBm, by key and monitor


def rows_of(entry: Entry, config: SiteConfig) -> list[Row]:
    """A batch's readings, without those of deleted devices that are still being erased."""
    return [
        (entry.time - age, entry.monitor, device, rssi, channel)
        for device, rssi, age, channel in entry.readings
        if device[0] != ENROLLED_PREFIX or device in config.enrolled
    ]


def as_arrays(rows: Iterable[Row]) -> Readings:
    """At least one row, as a recording."""
    # `zip(*rows)` would make an iterator for each row, and take five times as long.
    in_order = sorted(rows)
    time, monitor, device, rssi, channel = (np.array([row[at] for row in in_order]) for at in range(5))
    return Readings(time, monitor, device, rssi.astype(np.float32), channel)


def read(
    journal: Journal,
    config: SiteConfig,
    device: str,
    since: float,
    until: float,
    *,
    now: float,
    radio: Radio | None = None,
) -> Kept:
    """A device's fingerprints on a radio, by default the one that heard it most.

    Monitors that have since been moved, replaced or deleted are left out.
    """
    entries = _entries(journal, config, since, until, now)
    rows = {
        each: [
            row for e in entries if e.radio == each for row in rows_of(e, config) if since <= row[0] <= until
        ]
        for each in RADIOS
    }
    heard = Counter({each: sum(row[2] == device for row in rows[each]) for each in RADIOS})
    radio = radio or heard.most_common(1)[0][0]
    if not heard[radio]:
        return Kept(radio, Survey.empty(), {})
    own, gains = as_arrays(row for row in rows[radio] if row[2] == device), config.gains_db(radio)
    fingerprints = recorded_fingerprints(own, _listening(e for e in entries if e.radio == radio), gains)
    nearby = [row for row in rows[radio] if row[2] != device and -OTHERS_S <= row[0] - own.time[-1] <= 0]
    return Kept(radio, fingerprints, _mean_levels(nearby, fingerprints.monitors, gains))


def recording(
    journal: Journal, config: SiteConfig, radio: Radio, since: float, until: float, *, now: float
) -> tuple[Readings, list[Listening]] | None:
    """All enrolled devices' readings on a radio, if there are any, and when each monitor was listening."""
    entries = [entry for entry in _entries(journal, config, since, until, now) if entry.radio == radio]
    rows = [row for entry in entries for row in rows_of(entry, config) if since <= row[0] <= until]
    return (as_arrays(rows), list(_listening(entries))) if rows else None


def _entries(journal: Journal, config: SiteConfig, since: float, until: float, now: float) -> list[Entry]:
    span = since - SLOWEST_CADENCE_S, until + HEARTBEAT_S + WINDOW_S
    batches = list(journal.newest(config.id, "enrolled", *span, MAX_BYTES))
    beats = [*journal.read(config.id, "heartbeats", *span), *journal.unwritten_heartbeats(config.id)]
    return [entry for entry in (*batches, *beats) if _still_applies(entry, config, now)]


def _still_applies(entry: Entry, config: SiteConfig, now: float) -> bool:
    """A change that is dated after now was made before the clock went back."""
    monitor = config.monitors.get(entry.monitor)
    return monitor is not None and not entry.time < (monitor.changed or 0) <= now


def _listening(entries: Iterable[Entry]) -> Iterator[Listening]:
    """A monitor was listening from one report to the next if both say so, and none is missing between."""
    by_monitor: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.time):
        by_monitor[entry.monitor].append(entry)
    for monitor, reports in by_monitor.items():
        gaps_s = np.diff([report.time for report in reports])
        usual_s = float(np.median(gaps_s[gaps_s > WINDOW_S / 10])) if (gaps_s > WINDOW_S / 10).any() else 0
        # Heartbeats are sampled, so the gaps show a cadence only if it is slower than the samples.
        learned_s = usual_s if HEARTBEAT_S + WINDOW_S < usual_s <= SLOWEST_CADENCE_S else 1.0
        span = None
        for report in reports:
            cadence_s = report.cadence_s or learned_s
            longest_s = HEARTBEAT_S + max(WINDOW_S, cadence_s)
            if (
                span
                and report.listening
                and span.censored == report.censored
                and report.time - span.until <= longest_s
            ):
                span = span._replace(until=report.time)
                continue
            if span:
                yield span
            new = Listening(monitor, report.time, report.time, cadence_s, report.censored)
            span = new if report.listening else None
        if span:
            yield span


def _mean_levels(
    rows: list[Row], monitors: Iterable[str], gains: dict[str, float]
) -> dict[str, dict[str, float]]:
    levels: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    rssi = to_reference([row[3] for row in rows], [row[4] for row in rows]).tolist() if rows else []
    for (_, monitor, device, _, _), dbm in zip(rows, rssi, strict=True):
        levels[device][monitor].append(max(dbm - gains.get(monitor, 0), FAINTEST_DBM))
    return {
        device: {name: fmean(heard.get(name) or [FAINTEST_DBM]) for name in monitors}
        for device, heard in levels.items()
    }
