"""Follows all of a site's devices from their readings."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from roomprint.science.estimates import Estimates
from roomprint.science.fingerprints import Mask, heard
from roomprint.science.maps import RadioMap
from roomprint.science.tracking.ticks import Tick, ZoneEvent


class Tracker:
    def __init__(self, radio_map: RadioMap | None, *, max_devices: int = 50_000) -> None:
        self._map, self._max_devices = radio_map, max_devices
        self._gains: dict[str, float] = {}
        self._kept: set[str] = set()
        self._reported: dict[str, float] = {}
        self._heard: dict[str, dict[str, tuple[float, float]]] = {}
        self._settled: dict[str, str] = {}

    def use_map(self, radio_map: RadioMap | None) -> None:
        self._map = radio_map

    def set_gains(self, gains: Mapping[str, float]) -> None:
        self._gains = dict(gains)

    def keep(self, devices: Iterable[str]) -> None:
        self._kept = set(devices)

    def monitor_reported(
        self,
        monitor: str,
        time: float,
        *,
        listening: bool = True,
        cadence_s: float | None = None,
        censored: bool = False,
    ) -> None:
        self._reported[monitor] = time if listening else -np.inf

    def observe(
        self, monitor: str, devices: Sequence[str], rssi: ArrayLike, time: ArrayLike, now: float
    ) -> Mask:
        late = now - np.asarray(time, float) > 10
        for device, level, at, skip in zip(devices, np.asarray(rssi), np.asarray(time), late, strict=True):
            if not skip:
                self._heard.setdefault(device, {})[monitor] = (float(at), float(level))
        return late

    def forget(self, device: str) -> None:
        self._heard.pop(device, None)
        self._settled.pop(device, None)

    def restore(self, device: str, zone: str) -> None:
        self._settled[device] = zone

    def tick(self, now: float) -> Tick:
        last = {device: max(at for at, _ in own.values()) for device, own in self._heard.items()}
        devices = [device for device in last if device in self._kept or now - last[device] < 120]
        self._heard = {device: self._heard[device] for device in devices}
        listening = frozenset(name for name, at in self._reported.items() if now - at < 20)
        mapped = self._map.monitors if self._map else ()
        monitors = list(dict.fromkeys([*mapped, *self._reported]))
        rssi = np.full((len(devices), len(monitors)), np.nan, np.float32)
        for row, device in enumerate(devices):
            for column, name in enumerate(monitors):
                at, level = self._heard[device].get(name, (-np.inf, 0))
                if last[device] - at < 4:
                    rssi[row, column] = level - self._gains.get(name, 0)
                elif name in listening:
                    rssi[row, column] = -np.inf
        estimates = self._map.locate(rssi[:, : len(mapped)]) if self._map else Estimates.unknown(len(devices))
        age = now - np.array([last[device] for device in devices])
        state = np.select(
            [age > 120, age > 45, estimates.confidence < 0.5], ["away", "stale", "unsure"], "present"
        )
        settled, events = np.where(state == "away", "", estimates.zone), []
        for device, zone in zip(devices, settled.tolist(), strict=True):
            before = self._settled.get(device, "")
            if device in self._kept and zone != before:
                self._settled[device] = zone
                events += [ZoneEvent(now, device, before, "leave")] if before else []
                events += [ZoneEvent(now, device, zone, "enter")] if zone else []
        rows, columns = np.nonzero(heard(rssi))
        return Tick(
            now,
            devices,
            estimates,
            state,
            age,
            settled,
            events,
            listening,
            monitors,
            rows,
            columns,
            rssi[rows, columns],
        )
