"""Trackers that never see the server's clock step."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from typing_extensions import override

from roomprint.operations.ingest.identities import DAY_S
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking.sightings import shifted
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.operations.tracking.trackers import TickChanges, Trackers
from roomprint.storage.clock import JUMP_S
from roomprint.storage.journal import ENROLLED_PREFIX, Entry


class SteadyTrackers(Trackers):
    """Takes and gives the server's times, and tracks in steady ones."""

    labelled: dict[int, list[EstimateSnapshot]] = {}  # noqa: RUF012 - `snapshots` in the server's time
    _stepped_s = 0.0

    @override
    def deliver(self, entry: Entry) -> None:
        clock, readings = self._store.clock, entry.readings
        steady = clock.steady_of(entry.time)
        # Stamped on the other side of a step, as by a replica that follows it a moment later or sooner.
        if _steps_to_another_day(entry.time, steady + clock.stepped_s):
            readings = [reading for reading in readings if reading[0][0] == ENROLLED_PREFIX]
        super().deliver(replace(entry, time=steady, readings=readings))

    @override
    def step(self, configs: Iterable[SiteConfig], now: float) -> list[TickChanges]:
        step_s = self._store.clock.stepped_s - self._stepped_s
        if _steps_to_another_day(now - step_s, now):
            self._retire_strangers()
        return self._label(super().step(configs, self._store.clock.steady_of(now)))

    @override
    def catch_up(self, configs: Sequence[SiteConfig], now: float) -> list[TickChanges]:
        return self._label(super().catch_up(configs, self._store.clock.steady_of(now)))

    @override
    def unreported(self, configs: Iterable[SiteConfig], now: float) -> list[TickChanges]:
        return self._label(super().unreported(configs, self._store.clock.steady_of(now)))

    def _retire_strangers(self) -> None:
        for site, snapshots in self.snapshots.items():
            for shown in snapshots:
                strangers = [key for key in shown.devices if key[0] != ENROLLED_PREFIX]
                self._inbox.append(
                    Entry(site, "", shown.radio, self._store.clock.steady(), retired=strangers)
                )

    def _label(self, changes: list[TickChanges]) -> list[TickChanges]:
        by_s = self._stepped_s = self._store.clock.stepped_s
        self.labelled = {
            site: [replace(snapshot, time=snapshot.time + by_s) for snapshot in snapshots]
            for site, snapshots in self.snapshots.items()
        }
        for item in changes:
            item.moves = [shifted(move, by_s) for move in item.moves]
            item.sightings = [shifted(sighting, by_s) for sighting in item.sightings]
            item.scans = [(walk, replace(scan, time=scan.time + by_s)) for walk, scan in item.scans]
        return changes


def _steps_to_another_day(before: float, after: float) -> bool:
    """Another day has another key, so each stranger would count under two pseudonyms."""
    return abs(after - before) >= JUMP_S and before // DAY_S != after // DAY_S
