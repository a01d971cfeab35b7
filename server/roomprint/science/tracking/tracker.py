"""Follows all of a site's devices on one radio. It has no clock, and serves one thread."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.data.estimates import Estimates
from roomprint.science.data.fingerprints import Ints, Levels, Mask, Names
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.tracking.devices import NO_SLOT, DeviceTable
from roomprint.science.tracking.inbox import Inbox
from roomprint.science.tracking.monitors import WINDOW_S, MonitorStatus, MonitorTable
from roomprint.science.tracking.placing import Placer
from roomprint.science.tracking.states import AWAY_AFTER_S, STALE_AFTER_S, STATES, UNSURE_BELOW, silences
from roomprint.science.tracking.ticks import Observations, Tick, ZoneEvent
from roomprint.science.tracking.windows import Windows

STRANGERS_KEPT_S: Final = 3600.0  # however long an outage lasts; their readings are kept no longer


class Tracker:
    """Tell it what the monitors report, and call `tick` once a second.

    Without a map, devices are present but have no place. Past `max_devices`, the strangers that were
    heard longest ago are dropped.
    """

    def __init__(self, radio_map: RadioMap | None, *, max_devices: int = 50_000) -> None:
        self._max_devices = max_devices
        self._monitors, self._devices, self._windows = MonitorTable(), DeviceTable(), Windows.empty()
        self._inbox = Inbox()
        self._fresh: list[Ints] = []  # slots that have readings which are not in their estimates yet
        self._gains_db: dict[str, float] = {}
        self._kept: frozenset[str] = frozenset()
        self._entered: dict[str, str] = {}  # kept devices, with the zone of their last event
        self._restored: set[str] = set()  # of these, the ones that the next tick puts back in their zones
        self.use_map(radio_map)

    def use_map(self, radio_map: RadioMap | None, ignoring: Iterable[str] = ()) -> None:
        """Devices carry over, and are placed again. Monitors in `ignoring` are no evidence."""
        self._ignored = frozenset(ignoring)
        self._placer = Placer(radio_map, self._monitors, self._ignored) if radio_map else None
        self._restored.update(device for device, zone in self._entered.items() if zone)
        self._fresh.append(slots := np.flatnonzero(self._devices.presence.used))
        self._devices.unplace(slots)

    def set_gains(self, gains_db: Mapping[str, float]) -> None:
        """How much louder each monitor reads than it did in the survey."""
        self._gains_db = dict(gains_db)

    def keep(self, devices: Iterable[str]) -> None:
        """The devices that are never dropped, and the only ones that have events."""
        self._kept = frozenset(devices)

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
        levels, times = np.array(rssi, float), np.minimum(time, now, dtype=float)
        late: Mask = times < now - source.window_s
        if not (timely := ~late & np.isfinite(levels)).all():
            devices = [devices[index] for index in np.flatnonzero(timely).tolist()]
            levels, times = levels[timely], times[timely]
        self._inbox.put(source.number, devices, levels, times)
        return late

    def restore(self, device: str, zone: str) -> None:
        """After a restart, the zone that a kept device last entered, so that no event is repeated."""
        self._entered[device] = zone
        self._restored.add(device)

    def forget(self, device: str) -> None:
        """Drops all that is known of a device, with no event."""
        self._entered.pop(device, None)
        self._restored.discard(device)
        self._inbox.forget(device)

    def fingerprint(self, device: str, now: float) -> dict[str, float]:
        """The device's window in dBm, less the gains. Monitors that are no witnesses are left out."""
        self._take_in(now)
        status, slot = self._monitors.status(now), self._devices.slots([device])
        windows = self._windows.where(self._windows.entries_of(slot)[0])
        windows = windows.where(now - windows.time <= status.window_s[windows.monitor])
        rssi = windows.fingerprints(slot, status, np.array([-np.inf]), np.array([now]))[0] - self._gains(
            status
        )
        return {
            name: level
            for name, level in zip(status.names, rssi.tolist(), strict=True)
            if not np.isnan(level)
        }

    def tick(self, now: float) -> Tick:
        self._take_in(now)
        status, devices = self._monitors.status(now), self._devices
        self._put_back()
        self._place(status, now)

        presence = devices.presence
        slots = np.flatnonzero(presence.used)
        kept, last = self._is_kept()[slots], presence.last[slots]
        silence_s, down = silences(self._windows, slots, last, status, now)
        gone = presence.away[slots] | (silence_s > AWAY_AFTER_S) | (~kept & (now - last > STRANGERS_KEPT_S))
        if len(left := slots[gone & kept & ~presence.away[slots]]):
            presence.away[left] = True
            devices.unplace(left)
            self._windows = self._windows.where(~presence.away[self._windows.device])
        self._remove(slots[gone & ~kept])
        shown = kept | ~gone
        return self._snapshot(slots[shown], kept[shown], down[shown], status, now)

    def _put_back(self) -> None:
        """A device goes on from the zone that it had entered, and must be seen to leave it."""
        names, self._restored = sorted(self._restored), set()
        self._devices.add([name for name in names if name not in self._devices.slot_of])
        if self._placer and names:
            self._placer.hold(
                self._devices, self._devices.slots(names), [self._entered[name] for name in names]
            )

    def _take_in(self, now: float) -> None:
        """Moves the waiting readings into the windows."""
        forgotten, (names, monitor, rssi, time) = self._inbox.take()
        slots = self._devices.slots(forgotten)
        self._remove(slots[slots != NO_SLOT])
        slots = self._devices.slots(names)
        if len(unknown := np.flatnonzero(slots == NO_SLOT)):
            newcomers = [names[index] for index in unknown.tolist()]
            self._admit(list(dict.fromkeys(newcomers)), slots[slots != NO_SLOT])
            slots[unknown] = self._devices.slots(newcomers)
        slots, monitor, rssi, time = (column[slots != NO_SLOT] for column in (slots, monitor, rssi, time))
        if not len(slots):
            return

        presence = self._devices.presence
        earliest = np.full(len(presence.last), np.inf)
        np.minimum.at(earliest, slots, time)
        fresh = np.flatnonzero(np.isfinite(earliest))
        resumed = fresh[earliest[fresh] > presence.last[fresh] + WINDOW_S]
        presence.began[resumed], presence.away[fresh] = earliest[resumed], False
        np.maximum.at(presence.last, slots, time)
        self._fresh.append(fresh)
        # A window ends at the device's last reading, so that its last fingerprint lasts between bursts.
        windows = self._windows.with_readings(slots, monitor, rssi, time)
        window_s = self._monitors.status(now).window_s
        self._windows = windows.where(
            windows.time >= presence.last[windows.device] - window_s[windows.monitor]
        )

    def _admit(self, names: list[str], just_heard: Ints) -> None:
        """Makes room by dropping the quietest strangers; failing that, turns new ones away."""
        excess = len(self._devices.slot_of) + len(names) - self._max_devices
        if excess > 0:
            idle = self._devices.presence.used & ~self._is_kept()
            idle[just_heard] = False
            quietest = np.flatnonzero(idle)
            if len(quietest) > excess:
                quietest = quietest[np.argpartition(self._devices.presence.last[quietest], excess)[:excess]]
            self._remove(quietest)
            strangers = [name for name in names if name not in self._kept]
            room = max(len(strangers) - excess + len(quietest), 0)
            names = [name for name in names if name in self._kept] + strangers[:room]
        self._devices.add(names)

    def _remove(self, slots: Ints) -> None:
        if len(slots):
            self._devices.remove(slots)
            self._windows = self._windows.where(self._devices.presence.used[self._windows.device])

    def _is_kept(self) -> Mask:
        kept, slots = np.zeros(len(self._devices.names), bool), self._devices.slots(list(self._kept))
        kept[slots[slots != NO_SLOT]] = True
        return kept

    def _gains(self, status: MonitorStatus) -> Levels:
        return np.array([self._gains_db.get(name, 0) for name in status.names], np.float32)

    def _place(self, status: MonitorStatus, now: float) -> None:
        presence, gains = self._devices.presence, self._gains(status)
        fresh, self._fresh = np.unique(np.concatenate([np.empty(0, np.int64), *self._fresh])), []
        if self._placer:
            for slots in self._placer.map.batches(self._windows.by_neighbourhood(fresh)):
                rssi = self._windows.fingerprints(slots, status, presence.began[slots], presence.last[slots])
                self._placer.place(self._devices, slots, rssi - gains, now)

    def _snapshot(self, slots: Ints, kept: Mask, down: Mask, status: MonitorStatus, now: float) -> Tick:
        devices = self._devices
        away, outside = devices.presence.away[slots], devices.presence.outside[slots]
        age_s, names = now - devices.presence.last[slots], devices.names[slots]
        estimates = Estimates.unknown(len(slots))
        if self._placer:
            estimates = self._placer.map.decoder.named(devices.guesses.take(slots), outside)
            estimates = replace(estimates, zone=np.where(outside, "", estimates.zone))
        unsure = estimates.confidence < UNSURE_BELOW
        state = STATES[np.select([away, down, outside, age_s > STALE_AFTER_S, unsure], range(5), 5)]

        # A lone burst is as settled as it will get once the other monitors' reports have come in.
        devices.presence.settled[slots] |= (devices.filter_state.fingerprints[slots] > 0) & (
            age_s > WINDOW_S / 2
        )
        decided = away | devices.presence.settled[slots]
        settled = np.where(decided, estimates.zone, "").astype(object)
        rows = np.flatnonzero(kept)
        events = self._events(names[rows[decided[rows]]], settled[rows[decided[rows]]], now)
        settled[rows] = [self._entered.get(name, "") for name in names[rows]]

        began, last = devices.presence.began[slots], devices.presence.last[slots]
        return Tick(
            time=now,
            devices=tuple(names.tolist()),
            estimates=estimates,
            state=state,
            age_s=age_s,
            settled_zone=settled.astype(np.str_),
            events=events,
            listening=frozenset(name for name, up in zip(status.names, status.listening, strict=True) if up),
            observations=Observations(
                slots, began, last, self._windows, status, self._gains(status), self._ignored
            ),
        )

    def _events(self, devices: Names, zones: Names, now: float) -> list[ZoneEvent]:
        events = []
        for device, zone in zip(devices, zones, strict=True):
            if zone != (before := self._entered.get(device, "")):
                self._entered[device] = zone
                events += [ZoneEvent(now, device, before, "leave")] if before else []
                events += [ZoneEvent(now, device, zone, "enter")] if zone else []
        return events
