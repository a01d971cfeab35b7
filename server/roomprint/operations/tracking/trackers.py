"""Feeding each site's trackers and ticking them, all on one thread."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Final

import numpy as np

from roomprint.operations.maps import learning
from roomprint.operations.site.config import ActiveMap, SiteConfig, device_key
from roomprint.operations.tracking import past_moves
from roomprint.operations.tracking.map_cache import MapCache
from roomprint.operations.tracking.sightings import Move, Sighting, SightingLog
from roomprint.operations.tracking.snapshots import EstimateSnapshot, find
from roomprint.science.data.bands import loss_db, to_reference
from roomprint.science.data.walks import TimedScan
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.tracking import WINDOW_S, Explanation, Tick, Tracker
from roomprint.storage.journal import Entry
from roomprint.storage.models import Device
from roomprint.storage.store import Store
from roomprint_shared.errors import RoomprintError
from roomprint_shared.retrying import ThrottledLog
from roomprint_shared.wire import RADIOS, Radio

log = logging.getLogger(__name__)

TICK_S: Final = 1.0
# After a restart the last minutes are tracked again, so that every device is back at once. To keep that to
# seconds on a busy site, it is at most this much of the newest (300,000 readings), in only so many ticks.
CATCH_UP_BYTES: Final = 10_000_000
CATCH_UP_TICKS: Final = 15
RECOUNT_S: Final = 600.0  # how often a tracker takes in the moves that other workers have tracked


@dataclass
class TickChanges:
    """What a tick of one site leaves to be written down."""

    site: str
    moves: list[Move] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    scans: list[tuple[int, TimedScan]] = field(default_factory=list)  # with their walks
    # Each is a self-survey, the sender, the listener and dBm.
    links: list[tuple[int, str, str, float]] = field(default_factory=list)
    pauses_s: dict[int, float] = field(default_factory=dict)  # newly learned rhythms, by device id

    def __bool__(self) -> bool:
        return bool(self.moves or self.sightings or self.scans or self.links or self.pauses_s)


class RadioTracker:
    """One radio of one site: a tracker, kept in step with the site config."""

    def __init__(self, config: SiteConfig, radio: Radio, max_devices: int) -> None:
        self.radio, self.max_devices = radio, max_devices
        self.tracker = Tracker(None, max_devices=max_devices)
        self.tick: Tick | None = None
        self.sightings = SightingLog(radio)
        self._config = config
        self._followed: tuple[int, ActiveMap | None] | None = None
        self._using: object = None
        self._zones: tuple[str, ...] = ()
        self.recount_at = -np.inf  # when the moves in history are next counted, in steady time
        self._fit: object = None
        self._fit_followed: object = None
        self._carried_heard: dict[str, int] = {}  # since the last tick, with the channel

    def follow(self, config: SiteConfig, active: tuple[ActiveMap, RadioMap] | None) -> None:
        """Apply a changed site config or active map: enrolled devices, gains and moved monitors."""
        version, radio_map = active or (None, None)
        if self._followed == (config.revision, version):
            return
        for key in self._config.enrolled.keys() - config.enrolled.keys():
            self.tracker.forget(key)
            self.recount_at = -np.inf
        self._follow_corrections(config)
        self._config, self._followed = config, (config.revision, version)
        self.tracker.keep(config.enrolled)
        own_s = {key: device.away_after_s for key, device in config.enrolled.items() if device.away_after_s}
        self.tracker.set_away_times(config.settings.away_after_s, own_s)
        self.tracker.set_gains(config.gains_db(self.radio))
        ignoring = config.moved_since(version) if version else []
        if self._using != (version, ignoring):
            self._using, self.recount_at = (version, ignoring), -np.inf
            self._zones = radio_map.zones if radio_map else ()
            self.tracker.use_map(radio_map, ignoring=ignoring)

    def follow_fit(self, store: Store) -> None:
        """Load what was learned from use, if the fit or the map has changed since it was last loaded."""
        if self._fit_followed != self._followed:
            fit = self._config.usable_fits.get(self.radio)
            if self._fit != (wanted := (self._using, fit and fit.id)):
                self.tracker.use_learned(learning.load(store, self._config, self.radio))
            self._fit, self._fit_followed = wanted, self._followed

    def follow_moves(self, store: Store) -> None:
        """Count the moves in history again, now and then, and when the map changes or a device is deleted."""
        if self._zones and (now := store.clock.steady()) >= self.recount_at:
            with store.read(self._config.name) as site:
                self.tracker.use_moves(past_moves.counted(site, set(self._zones)))
            self.recount_at = now + RECOUNT_S

    def _follow_corrections(self, config: SiteConfig) -> None:
        """Ids only rise, so an earlier correction that an undo brings back is not taken for a new one."""
        self.tracker.spots.use(config.spots[self.radio])
        for radio, _, spot in config.corrected.values():
            if radio == self.radio and spot.id[0] > self._config.newest_correction:
                self.tracker.spots.put_at(spot)

    def feed(self, entry: Entry, changes: TickChanges) -> int:
        """Pass one batch to the tracker, and return how many of its readings were late."""
        self.tracker.monitor_reported(
            entry.monitor,
            entry.time,
            listening=entry.listening,
            cadence_s=entry.cadence_s,
            censored=entry.censored,
        )
        if entry.links and (turns := self._config.self_surveys.get(self.radio)):
            changes.links += [(turns.id, sender, entry.monitor, rssi) for sender, rssi in entry.links]
        if not entry.readings:
            return 0
        devices, rssi, ages, channels = zip(*entry.readings, strict=True)
        levels = to_reference(rssi, channels) if any(channels) else np.array(rssi, np.float32)
        late = self.tracker.observe(entry.monitor, devices, levels, entry.time - np.array(ages), entry.time)
        if self._config.walking:
            timely = (at for at, too_old in zip(entry.readings, late, strict=True) if not too_old)
            self._carried_heard |= {
                at[0]: at[3] for at in timely if (self.radio, at[0]) in self._config.walking
            }
        return int(np.count_nonzero(late))

    def advance(self, now: float, changes: TickChanges) -> EstimateSnapshot:
        """Tick, and add enrolled devices' moves and sightings and survey walks' scans to `changes`."""
        self.tick = self.tracker.tick(now)
        sightings, moves = self.sightings.advance(self.tick, self._config.enrolled)
        changes.sightings += sightings
        changes.moves += moves
        changes.pauses_s |= {
            self._config.enrolled[key].id: pause_s for key, pause_s in self.tick.usual_pauses_s.items()
        }
        for device, channel in self._carried_heard.items():
            if walk := self._config.walking.get((self.radio, device)):
                # A survey holds levels as measured on their channel, and is corrected when it is used.
                levels = self.tracker.fingerprint(device, now)
                rssi = {name: round(level - loss_db(channel), 1) for name, level in levels.items()}
                changes.scans.append((walk, TimedScan(now, WINDOW_S, "", rssi, channel)))
        self._carried_heard = {}
        return EstimateSnapshot.of(self.radio, self.tick)


class Trackers:
    """All sites' trackers, for all devices or for one share of them."""

    def __init__(
        self,
        store: Store,
        map_cache: MapCache,
        *,
        shares: int = 1,
        owns: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self._store, self._map_cache, self._shares, self._owns = store, map_cache, shares, owns
        self._warnings = ThrottledLog(log)
        self._inbox: deque[Entry] = deque()
        self._delivered = self._fed = 0  # readings; each is counted by one thread alone
        self._trackers: dict[tuple[int, Radio], RadioTracker] = {}
        self.snapshots: dict[int, list[EstimateSnapshot]] = {}
        self.late: Counter[str] = Counter()  # readings since the start, by site
        self.delay_s: float | None = None  # how long the oldest batch of the last tick had waited for it

    def deliver(self, entry: Entry) -> None:
        """Queue a batch for the next tick. It is safe to call from the event loop's thread."""
        self._inbox.append(entry)
        self._delivered += len(entry.readings)

    def backlog(self) -> int:
        """The number of readings that were delivered and wait for a tick."""
        return self._delivered - self._fed

    def explain(self, site: int, radio: Radio, device: str) -> Explanation | None:
        """What each monitor heard of a device at the last tick; None if it is not tracked here."""
        tracker = self._trackers.get((site, radio))  # once, since the tracking thread replaces the dict
        tick = tracker.tick if tracker else None
        return tick.explain(list(tick.devices).index(device)) if tick and device in tick.devices else None

    def step(self, configs: Iterable[SiteConfig], now: float) -> list[TickChanges]:
        """Feed what has been delivered, and tick."""
        entries = self._taken()
        changes = self._advance(configs, entries, now)
        self.delay_s = self._store.clock.steady() - entries[0].time if entries else None
        return changes

    def catch_up(self, configs: Sequence[SiteConfig], now: float) -> list[TickChanges]:
        """Track what was delivered from before a restart. Only each device's last move is reported."""
        latest: dict[tuple[str, str], Move] = {}
        timed: list[tuple[float, TickChanges]] = []
        in_order = sorted(self._taken(), key=lambda entry: entry.time)
        tick_s = max(TICK_S, (in_order[-1].time - in_order[0].time) / CATCH_UP_TICKS) if in_order else TICK_S
        for _, group in groupby(in_order, key=lambda entry: entry.time // tick_s):
            entries = list(group)
            for item in self._advance(configs, entries, min(entries[-1].time, now)):
                latest |= {(item.site, move.device): move for move in item.moves}
                if item.sightings:
                    timed.append((item.sightings[0].time, TickChanges(item.site, sightings=item.sightings)))
        for tracker in self._trackers.values():
            tracker.recount_at = -np.inf  # history had these moves already
        timed += [(move.time, TickChanges(site, [move])) for (site, _), move in latest.items()]
        return [changes for _, changes in sorted(timed, key=lambda pair: pair[0])]

    def unreported(self, configs: Iterable[SiteConfig], now: float) -> list[TickChanges]:
        """The sightings that would otherwise wait for their turn, for a server that is stopping."""
        return [
            TickChanges(config.name, sightings=sightings)
            for config in configs
            for radio in RADIOS
            if (tracker := self._trackers.get((config.id, radio)))
            and (sightings := tracker.sightings.unreported(now))
        ]

    def restated(self, configs: Iterable[SiteConfig], now: float) -> list[TickChanges]:
        """Each enrolled device's settled zone as a move, which is an event only if the stored one differs."""
        changes = []
        for config in configs:
            found = ((key, find(self.snapshots.get(config.id, []), key)) for key in config.enrolled)
            moves = [
                Move(now, at[0].radio, key, zone)
                for key, at in found
                if at and (zone := str(at[0].settled_zone[at[1]]))
            ]
            changes += [TickChanges(config.name, moves)] if moves else []
        return changes

    def _taken(self) -> list[Entry]:
        entries = [self._inbox.popleft() for _ in range(len(self._inbox))]
        self._fed += sum(len(entry.readings) for entry in entries)
        return entries

    def _advance(self, configs: Iterable[SiteConfig], entries: list[Entry], now: float) -> list[TickChanges]:
        by_id = {config.id: config for config in configs}
        self._map_cache.keep_only(set(by_id))
        self._trackers = {key: tracker for key, tracker in self._trackers.items() if key[0] in by_id}
        changes, snapshots, by_site = [], {}, defaultdict(list)
        for entry in entries:
            by_site[entry.site].append(entry)
        for site, config in by_id.items():
            changes.append(TickChanges(config.name))
            try:
                snapshots[site] = self._step(config, by_site[site], now, changes[-1])
            except Exception:
                log.exception("tracking failed for site %r, and starts afresh", config.name)
                self._trackers = {key: tracker for key, tracker in self._trackers.items() if key[0] != site}
        self.snapshots = snapshots
        return [item for item in changes if item]

    def _step(
        self, config: SiteConfig, entries: list[Entry], now: float, changes: TickChanges
    ) -> list[EstimateSnapshot]:
        in_use = {entry.radio for entry in entries if entry.monitor} | config.maps.keys()
        trackers = {
            radio: self._tracker(config, radio)
            for radio in RADIOS
            if radio in in_use or (config.id, radio) in self._trackers
        }
        for entry in entries:
            if entry.retired:
                for tracker in trackers.values():
                    for device in entry.retired:
                        tracker.tracker.forget(device)
            if entry.monitor:
                self.late[config.name] += trackers[entry.radio].feed(entry, changes)
        return [tracker.advance(now, changes) for tracker in trackers.values()]

    def _tracker(self, config: SiteConfig, radio: Radio) -> RadioTracker:
        max_devices = -(-config.settings.max_devices // self._shares)
        tracker = self._trackers.get((config.id, radio))
        is_new = tracker is None or tracker.max_devices != max_devices
        if tracker is None or is_new:
            tracker = RadioTracker(config, radio, max_devices)
        try:
            tracker.follow(config, self._map_cache.active(config, radio))
            if is_new:
                self._restore(tracker, config)
            tracker.follow_fit(self._store)
            tracker.follow_moves(self._store)
        except RoomprintError as error:  # with the database away, tracking goes on with what it has
            self._warnings.warning("site %r: %s", config.name, error, kind=config.name)
        self._trackers[config.id, radio] = tracker
        return tracker

    def _restore(self, tracker: RadioTracker, config: SiteConfig) -> None:
        with self._store.read(config.name) as site:
            for row in site.all(Device, Device.radio == tracker.radio):
                if self._owns(key := device_key(row.id)):
                    tracker.tracker.restore(key, row.zone or "", row.usual_pause_s or 0)
                    if row.zone:
                        tracker.sightings.restore(key, (row.last_seen or 0) - self._store.clock.stepped_s)
                    tracker.tracker.spots.expect(key, row.zone or "", self._store.clock.steady() + WINDOW_S)
