"""Watching every tick's counts, and writing down their periods and when each zone was listened to."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

import numpy as np
from sqlalchemy import update

from roomprint.operations.history import counts
from roomprint.operations.history.periods import KINDS, LENGTHS_S, SUMS, TALLY
from roomprint.operations.site import groups, recorded_zones
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.sightings import SHORTEST_OUTAGE_S
from roomprint.operations.tracking.snapshots import EstimateSnapshot, ZoneCount
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage import stored_times
from roomprint.storage.clock import JUMP_S
from roomprint.storage.models import ListeningSpan, Period, StoredZone
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import NotFoundError

# Twice a tick, so that none is missed and a peak is the true one.
SAMPLE_EVERY_S: Final = 0.5
# One small transaction a minute is what an SD card can take for years. A crash loses at most so much.
WRITE_EVERY_S: Final = 60.0
# A gap, or the hour's new peak, is written sooner, so that history does not contradict the live count.
WRITE_SOONEST_S: Final = 5.0


@dataclass
class _OpenPeriod:
    """A period that is being counted, or has yet to be written. Its dictionaries are by zone id."""

    length_s: int
    start: int
    until: float = 0.0
    row_id: int | None = None
    sums: dict[int, list[float]] = field(default_factory=dict)  # as in `SUMS`
    peaks: dict[int, tuple[int, int]] = field(default_factory=dict)  # with the seconds after the start

    def add(self, sample: dict[int, list[int]], since: float, until: float) -> bool:
        """Count a sample over the part of its span that is in this period. True if a peak has risen."""
        self.until = min(until, self.start + self.length_s)
        seconds, risen = self.until - max(since, self.start), False
        for zone_id, numbers in sample.items():
            sums = self.sums.get(zone_id) or [0.0] * len(SUMS)
            self.sums[zone_id] = [total + seconds * n for total, n in zip(sums, (1, *numbers), strict=True)]
            if (devices := sum(numbers[1:])) > self.peaks.get(zone_id, (-1,))[0]:
                self.peaks[zone_id] = devices, min(int(self.until) - self.start, self.length_s - 1)
                risen |= devices > 0
        return risen

    def write(self, site: OpenSite) -> int:
        """Store it, or bring its row up to date, and return the row's id."""
        tallies = np.array([(key, *sums, *self.peaks[key]) for key, sums in self.sums.items()], TALLY)
        values = {"until": self.until, "tallies": tallies.tobytes()}
        if self.row_id is None:
            return site.add(Period(length_s=self.length_s, start=self.start, **values)).id
        site.db.execute(update(Period).where(Period.id == self.row_id).values(values))
        return self.row_id


@dataclass
class _OpenSpan:
    """A span of listening that goes on, or has yet to be written."""

    zone_id: int
    start: float
    last: float
    ended: bool = False
    row_id: int | None = None

    def write(self, site: OpenSite) -> int:
        """Store its start or its end, and return the row's id."""
        end = self.last if self.ended else None
        if self.row_id is None:
            return site.add(ListeningSpan(zone_id=self.zone_id, start=self.start, end=end)).id
        if self.ended:
            site.db.execute(update(ListeningSpan).where(ListeningSpan.id == self.row_id).values(end=end))
        return self.row_id


class _SiteRecorder:
    """One site's counts since this process began to record it, by a clock that has not stepped since."""

    def __init__(self, store: Store, config: SiteConfig) -> None:
        self._store, self._name, self.stepped_s = store, config.name, store.clock.stepped_s
        self._periods: dict[tuple[int, int], _OpenPeriod] = {}
        self._spans: dict[int, _OpenSpan] = {}  # by zone id
        self._ended: list[_OpenSpan] = []
        self._counts: dict[str, ZoneCount | None] = {}
        self._sampled = self._listened = self._written = -math.inf  # `_listened`: the last sample of any zone
        self._written_counts = self._counts, -math.inf
        self._is_urgent, self._revision = False, -1
        with store.record(config.name) as site:
            counts.record_stop(site)
            stored_times.end_listening(site.db, ListeningSpan.site_id == site.row.id)
            self._follow(site)

    def run(self, config: SiteConfig, shown: Sequence[EstimateSnapshot]) -> None:
        """Take a sample if there has been a tick, and write what is due."""
        if config.revision > self._revision:
            self._follow_edits()
        now = self._store.clock()
        ticked = max((snapshot.time for snapshot in shown), default=-math.inf)
        if abs(now - ticked) > DOWN_AFTER_S:
            self._sample([], config, now)
        elif ticked > self._sampled:
            self._sample(shown, config, ticked)
        soon = self._is_urgent or self._counts_are_due
        if now - self._written >= (WRITE_SOONEST_S if soon else WRITE_EVERY_S):
            self._written = now  # also if it fails, so that sampling goes on while the database is away
            self.write()

    def write(self) -> None:
        """Store all that has been counted."""
        rows: list[_OpenPeriod | _OpenSpan] = [*self._periods.values(), *self._ended, *self._spans.values()]
        if not rows:
            return
        with self._store.record(self._name) as site:
            ids = [row.write(site) for row in rows]
            if with_counts := self._counts_are_due:
                counts.record(site, self._counts, self._listened)
        for row, number in zip(rows, ids, strict=True):
            row.row_id = number
        goes_on = self._sampled if self._spans else math.inf
        self._periods = {key: each for key, each in self._periods.items() if sum(key) > goes_on}
        self._ended, self._is_urgent = [], False
        if with_counts:
            self._written_counts = self._counts, self._listened

    @property
    def _counts_are_due(self) -> bool:
        written, time = self._written_counts
        return self._counts != written and (self._listened - time >= counts.SPACING_S or not self._spans)

    def _follow_edits(self) -> None:
        """Most revisions leave the zones and groups as they were, and need no write."""
        with self._store.read(self._name) as site:
            if _layout(site) == self._layout:
                self._revision = site.row.revision
                return
        with self._store.record(self._name) as site:
            self._follow(site)

    def _follow(self, site: OpenSite) -> None:
        zones, members = layout = _layout(site)
        ids = recorded_zones.ensure(site, zones)
        totals = recorded_zones.totals(site, ids, members)
        self._ids, self._totals, self._layout, self._revision = ids, totals, layout, site.row.revision

    def _sample(self, shown: Sequence[EstimateSnapshot], config: SiteConfig, now: float) -> None:
        """A sample stands for the time since the one before, unless that was too long ago."""
        since, self._sampled = self._sampled if now - self._sampled <= DOWN_AFTER_S else now, now
        listened = snapshots.listened_zones(shown) & self._ids.keys()
        found = snapshots.occupancy(shown, config, now).zones if listened else []
        known = {each.zone: each for each in found if each.zone in listened}
        numbers = {zone: _numbers(count) for zone, count in known.items()}
        sample = {self._ids[zone]: own for zone, own in numbers.items()}
        self._extend_spans(set(sample), since, now)
        # A count holds through a break that is too short to be a gap.
        held = {zone: self._counts.get(zone) if n in self._spans else None for zone, n in self._ids.items()}
        self._counts, self._listened = held | known, now if sample else self._listened
        for total_id, zones in self._totals.items():
            if parts := [numbers[zone] for zone in zones if zone in numbers]:
                in_use, *kinds = map(sum, zip(*parts, strict=True))
                sample[total_id] = [min(in_use, 1), *kinds]
        for length_s in LENGTHS_S if sample else ():
            for start in range(int(since // length_s) * length_s, math.ceil(now), length_s):
                period = self._periods.setdefault((length_s, start), _OpenPeriod(length_s, start))
                self._is_urgent |= period.add(sample, since, now) and length_s == LENGTHS_S[0]

    def _extend_spans(self, listened: set[int], since: float, now: float) -> None:
        for zone_id, span in list(self._spans.items()):
            if (since if zone_id in listened else now) - span.last >= SHORTEST_OUTAGE_S:
                span.ended = self._is_urgent = True
                self._ended.append(self._spans.pop(zone_id))
        for zone_id in listened:
            self._is_urgent |= zone_id not in self._spans
            self._spans.setdefault(zone_id, _OpenSpan(zone_id, since, now)).last = now


class CountRecorder:
    """Records every site. One process runs it, on one thread."""

    def __init__(self, store: Store, snapshots_of: Callable[[int], Sequence[EstimateSnapshot]]) -> None:
        self._store, self._snapshots_of = store, snapshots_of
        self._sites: dict[int, _SiteRecorder] = {}

    def run(self, configs: Iterable[SiteConfig]) -> None:
        """Sample each site, and write what is due. Call it every `SAMPLE_EVERY_S`."""
        by_id, stepped_s = {config.id: config for config in configs}, self._store.clock.stepped_s
        self._sites = {
            number: site
            for number, site in self._sites.items()
            if number in by_id and abs(site.stepped_s - stepped_s) < JUMP_S
        }
        for site in self._sites.values():
            site.stepped_s = stepped_s  # it drifts
        for number, config in by_id.items():
            with suppress(NotFoundError):  # the site has just been deleted
                if number not in self._sites:
                    self._sites[number] = _SiteRecorder(self._store, config)
                self._sites[number].run(config, self._snapshots_of(number))

    def write_all(self) -> None:
        """Store what has been counted since the last write, as the server stops."""
        for site in list(self._sites.values()):
            with suppress(NotFoundError):
                site.write()


def _layout(site: OpenSite) -> tuple[list[str], dict[str, list[str]]]:
    return [zone.name for zone in site.all(StoredZone)], groups.listed(site)


def _numbers(count: ZoneCount) -> list[int]:
    """What a second of this count adds to each of `SUMS`, after the first."""
    return [count.devices > 0, *(getattr(count, kind) for kind in KINDS)]
