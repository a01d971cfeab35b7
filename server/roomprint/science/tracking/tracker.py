"""Follows all of a site's devices on one radio. It has no clock, and serves one thread."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.estimates import Estimates
from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import AWAY_AFTER_S, STALE_AFTER_S, STEADY_S, WINDOW_S
from roomprint.science.tracking.devices import NO_SLOT, DeviceTable
from roomprint.science.tracking.inbox import Inbox
from roomprint.science.tracking.learning.learned import Learned
from roomprint.science.tracking.monitors import MonitorStatus, MonitorTable
from roomprint.science.tracking.placing import Placer
from roomprint.science.tracking.silence import silences
from roomprint.science.tracking.spot_filter import SpotFilter
from roomprint.science.tracking.ticks import STATES, UNSURE_BELOW, Observations, Tick, ZoneEvent
from roomprint.science.tracking.transitions import MoveCounts
from roomprint.science.tracking.windows import LoudestCatches, Spans, Windows

STRANGERS_KEPT_S: Final = 3600.0  # however long an outage lasts; their readings are kept no longer
_REPORTS_IN_S: Final = WINDOW_S / 2  # by then every monitor that heard a burst has reported it


class Tracker:
    """Tell it what the monitors report, and call `tick` once a second.

    Without a map, devices are present but have no place. Past `max_devices`, the strangers that were
    heard longest ago are dropped. `moves` is what kept devices have shown of the ways between zones; the
    tracker adds to it, and another tracker can go on from it. `spots` applies corrections to kept devices.
    """

    def __init__(self, radio_map: RadioMap | None, *, max_devices: int = 50_000) -> None:
        self.moves = MoveCounts()
        self.spots = SpotFilter()
        self._max_devices = max_devices
        self._monitors, self._devices, self._windows = MonitorTable(), DeviceTable(), Windows.empty()
        self._inbox = Inbox()
        self._gains_db: dict[str, float] = {}
        self._kept: frozenset[str] = frozenset()
        self._entered: dict[str, str] = {}  # kept devices, with the zone of their last event
        self._restored: set[str] = set()  # of these, the ones that the next tick puts back in their zones
        self._restored_pauses_s: dict[str, float] = {}
        self._new_pauses_s: dict[str, float] = {}  # learned since the last tick
        self.set_away_times()
        self.use_map(radio_map)

    def use_map(self, radio_map: RadioMap | None, ignoring: Iterable[str] = ()) -> None:
        """Devices carry over, and are placed again. Monitors in `ignoring` are no evidence."""
        self._ignored = frozenset(ignoring)
        self._placer = Placer(radio_map, self._monitors, self._ignored, self.moves) if radio_map else None
        self._restored.update(device for device, zone in self._entered.items() if zone)
        presence = self._devices.presence
        presence.unplaced[:] = np.isfinite(presence.last) & ~presence.away  # those that have a window
        self._devices.unplace_all(self._placer.states if self._placer else 0)

    def use_learned(self, learned: Learned | None) -> None:
        """Add what `learn_from_use` made of the present map, or take it away. Devices stay where they are."""
        if self._placer:
            self._placer.use_learned(self._devices, learned)

    def use_moves(self, moves: MoveCounts) -> None:
        """Go on from these moves between zones, in place of those counted so far."""
        self.moves = moves
        if self._placer:
            self._placer.use_moves(moves)

    def set_gains(self, gains_db: Mapping[str, float]) -> None:
        """How much louder each monitor reads than it did in the survey."""
        self._gains_db = dict(gains_db)

    def set_away_times(
        self, site_s: float | None = None, devices_s: Mapping[str, float] | None = None
    ) -> None:
        """The silence after which a device is away. Where none is set, it follows the device's rhythm."""
        self._away_after_s, self._own_away_after_s = site_s, dict(devices_s or {})

    def keep(self, devices: Iterable[str]) -> None:
        """The enrolled devices. They are never dropped, and only they have events and are learned from."""
        self._kept = frozenset(devices)
        self._devices.presence.kept[:] = [name in self._kept for name in self._devices.names]

    def monitor_reported(
        self,
        monitor: str,
        time: float,
        *,
        listening: bool = True,
        cadence_s: float | None = None,
        censored: bool = False,
    ) -> None:
        """For each batch or heartbeat. A cadence that is not given is learned.

        A censored monitor withholds far devices or is on another channel, so its silence is no evidence.
        """
        self._monitors[monitor].report(time, listening=listening, cadence_s=cadence_s, censored=censored)

    def observe(
        self, monitor: str, devices: Sequence[str], rssi: ArrayLike, time: ArrayLike, now: float
    ) -> Mask:
        """Takes one monitor's readings for the next tick. Returns which were late; those are ignored."""
        source = self._monitors[monitor]
        levels, times = np.array(rssi, float), np.minimum(np.asarray(time), now, dtype=float)
        late: Mask = times < now - source.window_s
        self._inbox.put(source.number, devices, levels, times, late)
        return late

    def restore(self, device: str, zone: str, usual_pause_s: float = 0.0) -> None:
        """After a restart, the zone that a kept device last entered ("" for none), and its rhythm."""
        if zone:
            self._entered[device] = zone
            self._restored.add(device)
        if usual_pause_s:
            self._restored_pauses_s[device] = usual_pause_s

    def forget(self, device: str) -> None:
        """Drops all that is known of a device, with no event."""
        self._entered.pop(device, None)
        self._restored_pauses_s.pop(device, None)
        self._restored.discard(device)
        self._inbox.forget(device)
        self.spots.forget(device)

    def fingerprint(self, device: str, now: float) -> dict[str, float]:
        """The device's window in dBm, less the gains. Monitors whose silence is no evidence are left out."""
        status = self._monitors.status(now)
        self._take_in(status, now)
        slot = self._devices.slots([device])
        windows = self._windows.where(self._windows.entries_of(slot).at)
        windows = windows.where(np.flatnonzero(now - windows.time <= status.window_s[windows.monitor]))
        span = Spans(np.array([-np.inf]), np.array([now]), np.array([WINDOW_S]))
        rssi = windows.fingerprints(windows.entries_of(slot), status, span)[0] - self._gains(status)
        levels = zip(status.names, rssi.tolist(), strict=True)
        return {name: level for name, level in levels if not np.isnan(level)}

    def tick(self, now: float) -> Tick:
        """Take in the readings since the last tick, and return every device's estimate and events."""
        status = self._monitors.status(now)
        self._take_in(status, now)
        self._put_back(now)
        gains = self._gains(status)
        self._place(status, gains, now)

        presence = self._devices.presence
        slots = presence.used.nonzero()[0]
        down = self._placer.unavailable(self._devices, slots) if self._placer else np.zeros(len(slots), bool)
        presence.unwatched[slots[down]] = now
        if len(quiet := (now - presence.last[slots] > WINDOW_S).nonzero()[0]):
            down[quiet] |= self._follow_silences(slots[quiet], status, now)
            slots, down = slots[presence.used[slots]], down[presence.used[slots]]
        return self._snapshot(slots, down, status, gains, now)

    def _follow_silences(self, slots: Ints, status: MonitorStatus, now: float) -> Mask:
        """Of these quiet devices, mark or drop those that have gone. Returns whose monitors are down."""
        devices, presence = self._devices, self._devices.presence
        kept, last = presence.kept[slots], presence.last[slots]
        silence_s, down = silences(self._windows, slots, last, status)
        presence.unwatched[slots[down]] = now
        silence_s = np.minimum(silence_s, now - presence.unwatched[slots])
        silent = slots[silence_s > 2 * devices.rhythm.window_s[slots]]
        devices.novelty.fell_silent(silent, presence.last[silent] > presence.began[silent] + STEADY_S)
        gone = silence_s > self._away_times_s(slots, now)
        if len(left := slots[gone & kept & ~presence.away[slots]]):
            in_place = devices.novelty.in_place(left)
            presence.away[left] = True
            devices.unplace(left)
            for name in devices.names[left]:
                self.spots.forget(name)
            devices.novelty.fading[left] = ~in_place  # for its rhythm, should it return
            self._windows = self._windows.where(np.flatnonzero(~presence.away[self._windows.device]))
        self._remove(slots[~kept & (gone | presence.away[slots] | (now - last > STRANGERS_KEPT_S))])
        return down

    def _away_times_s(self, slots: Ints, now: float) -> Floats:
        """Strangers all have the site's time, so that a count covers a stated window."""
        devices = self._devices
        away_s = np.full(len(devices.names), self._away_after_s or AWAY_AFTER_S)
        if self._away_after_s is None:
            paused = slots[devices.presence.kept[slots] & devices.novelty.in_place(slots)]
            away_s[paused] = devices.rhythm.away_after_s(paused, devices.presence.last[paused], now)
        for name, own_s in self._own_away_after_s.items():
            if name in devices.slot_of:
                away_s[devices.slot_of[name]] = own_s
        return away_s[slots]

    def _put_back(self, now: float) -> None:
        """A device goes on from the zone that it had entered, and must be seen to leave it."""
        devices = self._devices
        if self._restored:
            names, self._restored = sorted(self._restored), set()
            devices.add([name for name in names if name not in devices.slot_of], self._kept)
            if self._placer:
                self._placer.start_in(devices, devices.slots(names), [self._entered[name] for name in names])
        for name in [name for name in self._restored_pauses_s if name in devices.slot_of]:
            slot = devices.slot_of[name]
            devices.rhythm.usual_pause_s[slot] = self._restored_pauses_s.pop(name)
            devices.rhythm.confirmed[slot] = now

    def _take_in(self, status: MonitorStatus, now: float) -> None:
        """Moves the waiting readings into the windows."""
        if not self._inbox:
            return
        forgotten, (names, monitor, rssi, time) = self._inbox.take()
        devices = self._devices
        if forgotten:
            slots = devices.slots(forgotten)
            self._remove(slots[slots != NO_SLOT])
        slots = devices.slots(names)
        if len(unknown := (slots == NO_SLOT).nonzero()[0]):
            newcomers = [names[index] for index in unknown.tolist()]
            self._admit(list(dict.fromkeys(newcomers)), slots[slots != NO_SLOT])
            slots[unknown] = devices.slots(newcomers)
            slots, monitor, rssi, time = (column[slots != NO_SLOT] for column in (slots, monitor, rssi, time))
        if not len(slots):
            return

        presence = devices.presence
        windows, loudest = self._windows.with_readings(
            slots, monitor, rssi, time, devices.rhythm.window_s, len(status.names)
        )
        earliest = np.full(len(presence.last), np.inf)
        np.minimum.at(earliest, slots, time)
        fresh = loudest.device
        self._learn_rhythm(loudest, earliest[fresh])
        resumed = fresh[earliest[fresh] > presence.last[fresh] + WINDOW_S]
        presence.began[resumed] = earliest[resumed]
        presence.away[fresh], presence.unplaced[fresh] = False, True
        np.maximum.at(presence.last, slots, time)
        # A window ends at the device's last reading, so that its last fingerprint lasts between bursts.
        window_s = np.maximum(status.window_s[windows.monitor], devices.rhythm.window_s[windows.device])
        current = windows.time >= presence.last[windows.device] - window_s
        self._windows = windows if current.all() else windows.where(current.nonzero()[0])

    def _learn_rhythm(self, loudest: LoudestCatches, time: Floats) -> None:
        """From devices that are heard again at these times."""
        devices, slots = self._devices, loudest.device
        last, rhythm = devices.presence.last[slots], devices.rhythm
        watched = devices.presence.unwatched[slots] < last
        # A monitor with no entry missed the whole window, unless it only reports the same burst later.
        telling = watched & (np.isfinite(loudest.previous) | (time - last > _REPORTS_IN_S))
        missed_s = np.minimum(last[telling] - loudest.previous[telling], rhythm.window_s[slots[telling]])
        rhythm.caught(slots[telling], missed_s)
        if (paused := np.isfinite(last) & (time - last > STALE_AFTER_S)).any():
            # A device that used to send steadily may be anywhere by now, so it is placed like a new one.
            lost = slots[paused & watched & ~rhythm.sent_a_burst(slots, last)]
            devices.stays.settled[lost], devices.stays.placed[lost] = False, -np.inf
            in_place = watched & devices.novelty.in_place(slots)
            changed = rhythm.resumed(slots[paused], last[paused], time[paused], in_place[paused])
            self._new_pauses_s.update(
                zip(devices.names[changed], rhythm.usual_pause_s[changed].tolist(), strict=True)
            )

    def _admit(self, names: list[str], just_heard: Ints) -> None:
        """Makes room by dropping the quietest strangers; failing that, turns new ones away."""
        presence = self._devices.presence
        excess = len(self._devices.slot_of) + len(names) - self._max_devices
        if excess > 0:
            idle = presence.used & ~presence.kept
            idle[just_heard] = False
            quietest = np.flatnonzero(idle)
            if len(quietest) > excess:
                quietest = quietest[np.argpartition(presence.last[quietest], excess)[:excess]]
            self._remove(quietest)
            strangers = [name for name in names if name not in self._kept]
            room = max(len(strangers) - excess + len(quietest), 0)
            names = [name for name in names if name in self._kept] + strangers[:room]
        self._devices.add(names, self._kept)

    def _remove(self, slots: Ints) -> None:
        if len(slots):
            self._devices.remove(slots)
            self._windows = self._windows.where(
                np.flatnonzero(self._devices.presence.used[self._windows.device])
            )

    def _gains(self, status: MonitorStatus) -> Levels:
        return np.array([self._gains_db.get(name, 0) for name in status.names], np.float32)

    def _place(self, status: MonitorStatus, gains: Levels, now: float) -> None:
        """A device that is back from a pause waits until its monitors have all reported the burst."""
        presence, stays = self._devices.presence, self._devices.stays
        due = presence.unplaced.copy()
        if len(back := (presence.began > now - _REPORTS_IN_S).nonzero()[0]):
            prompt = status.listening & (now - status.reported < _REPORTS_IN_S)
            early = back[presence.began[back] > status.reported[prompt].min(initial=np.inf)]
            due[early[stays.settled[early] | (self._devices.guesses.zones[early, 0] > 0)]] = False
        presence.unplaced[due] = False
        if self._placer:
            self._placer.place(self._devices, due.nonzero()[0], self._windows, status, gains, now)
        stays.settled[np.isfinite(stays.placed) & (now - presence.last > _REPORTS_IN_S)] = True
        if self.spots.any_known:
            self._follow_spots((due & presence.kept).nonzero()[0], status, gains, now)

    def _follow_spots(self, slots: Ints, status: MonitorStatus, gains: Levels, now: float) -> None:
        if len(slots := slots[self.spots.concerns(self._devices.names[slots])]):
            entries, spans = self._windows.entries_of(slots), self._devices.spans(slots)
            rssi = self._windows.fingerprints(entries, status, spans) - gains
            self.spots.update(self._devices.names[slots].tolist(), status.names, rssi, now)

    def _snapshot(self, slots: Ints, down: Mask, status: MonitorStatus, gains: Levels, now: float) -> Tick:
        devices = self._devices
        away, outside = devices.presence.away[slots], devices.novelty.outside[slots]
        age_s, names = now - devices.presence.last[slots], devices.names[slots]
        if self._placer:
            estimates = self._placer.map.decoder.named(devices.guesses.take(slots), outside)
            estimates.zone[outside] = ""
        else:
            estimates = Estimates.unknown(len(slots))
        decided = away | devices.stays.settled[slots]
        if self.spots.occupied:
            estimates, at_spot = self.spots.applied(np.where(away, "", names), estimates)
            outside, decided = estimates.outside, decided | at_spot
        unsure = estimates.confidence < UNSURE_BELOW
        state = STATES[np.array([away, down, outside, age_s > STALE_AFTER_S, unsure, ~unsure]).argmax(axis=0)]

        kept, settled = devices.presence.kept[slots], estimates.zone
        events = self._events(names[kept & decided].tolist(), settled[kept & decided].tolist(), now)
        if len(rows := (~decided).nonzero()[0]):
            entered = [self._entered.get(name, "") if name in self._kept else "" for name in names[rows]]
            settled = settled.astype(np.result_type(settled, np.array(entered)))
            settled[rows] = entered
        pauses_s = {name: self._new_pauses_s[name] for name in self._new_pauses_s.keys() & self._kept}
        self._new_pauses_s = {}
        return Tick(
            time=now,
            devices=tuple(names.tolist()),
            estimates=estimates,
            state=state,
            age_s=age_s,
            settled_zone=settled,
            events=events,
            usual_pauses_s=pauses_s,
            listening=frozenset(compress(status.names, status.listening.tolist())),
            listened_zones=self._placer.listened_zones(status) if self._placer else frozenset(),
            observations=Observations(
                slots, devices.spans(slots), self._windows, status, gains, self._ignored
            ),
        )

    def _events(self, devices: list[str], zones: list[str], now: float) -> list[ZoneEvent]:
        events = []
        for device, zone in zip(devices, zones, strict=True):
            if zone != (before := self._entered.get(device, "")):
                self._entered[device] = zone
                events += [ZoneEvent(now, device, before, "leave")] if before else []
                events += [ZoneEvent(now, device, zone, "enter")] if zone else []
        return events
