"""Brings the places of freshly heard devices up to date, by one map."""

from collections.abc import Collection, Sequence
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import NOT_LISTENING, Floats, Ints, Levels, any_heard, listening
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.tracking.devices import DeviceTable
from roomprint.science.tracking.filtering import ANYWHERE_AFTER_S, Filter
from roomprint.science.tracking.monitors import MonitorTable
from roomprint.science.tracking.settling import held_first, settled

# A device's first fingerprints may lack reports that were still on their way, so its zone is not held yet.
FIRST_FINGERPRINTS: Final = 2
_NOVELTY_MEMORY_S: Final = 8.0
_BACK_INSIDE: Final = 0.9  # the novelty below which a device that was outside is inside again
_PLAINLY_INSIDE: Final = 0.5  # one fingerprint this ordinary is enough
_NEXT_TO_NO_CHANCE: Final = 0.05
_BEYOND_THE_MAP: Final = 2.0  # the novelty of being heard, but by none of the map's monitors


class Placer:
    def __init__(self, radio_map: RadioMap, monitors: MonitorTable, ignoring: Collection[str]) -> None:
        self.map = radio_map
        self._filter = Filter(radio_map)
        self._columns = np.array([monitors[name].number for name in radio_map.monitors])
        self._no_evidence = (
            np.array([name in ignoring for name in radio_map.monitors]) | ~radio_map.model.surveyed
        )

    def hold(self, devices: DeviceTable, slots: Ints, zones: Sequence[str]) -> None:
        """Starts devices in these zones, unless they have been placed already or the map lacks the zone."""
        number_of = {name: number for number, name in enumerate(self.map.zones, start=1)}
        numbers = np.array([number_of.get(zone, 0) for zone in zones])
        held = (numbers > 0) & (devices.filter_state.fingerprints[slots] == 0)
        devices.guesses.zones[slots[held], 0], devices.presence.settled[slots[held]] = numbers[held], True

    def place(self, devices: DeviceTable, slots: Ints, rssi: Levels, now: float) -> None:
        """`rssi` has a row per slot and a column per monitor number."""
        rssi = rssi[:, self._columns]
        rssi[:, self._no_evidence] = NOT_LISTENING
        usable = any_heard(rssi)
        unmapped = ~usable & listening(rssi).any(axis=1) & (devices.filter_state.fingerprints[slots] > 0)
        self._judge(
            devices, slots[unmapped], np.full(unmapped.sum(), _BEYOND_THE_MAP), np.ones(unmapped.sum())
        )
        slots = slots[usable]
        if not len(slots):
            return
        pause_s = now - devices.filter_state.time[slots]
        # The window still holds the readings of a first fingerprint, so what was made of them can go.
        devices.filter_state.time[slots[~devices.presence.settled[slots]]] = -np.inf
        posterior, novelty = self._filter.update(devices.filter_state, slots, rssi[usable], now)
        presence = devices.presence
        new = ~presence.settled[slots] & (devices.filter_state.fingerprints[slots] <= FIRST_FINGERPRINTS)
        self._judge(devices, slots, novelty.astype(float), np.where(new, np.inf, pause_s))
        # Back after a long pause, a device may be anywhere, and its first fingerprint is as partial.
        back = np.isfinite(pause_s) & (pause_s > ANYWHERE_AFTER_S)
        pause_s[~presence.settled[slots]] = np.inf
        presence.settled[slots] |= devices.filter_state.fingerprints[slots] >= FIRST_FINGERPRINTS
        presence.settled[slots[back]] = False

        guesses = self.map.decoder.decode(posterior)
        held = np.where(new, guesses.zones[:, 0], devices.guesses.zones[slots, 0])
        held, presence.doubt[slots] = settled(held, presence.doubt[slots], guesses, pause_s)
        held_first(guesses, held)
        # For the moment that a zone is held against all the evidence, the position waits with it.
        waiting = (held > 0) & (guesses.chances[:, 0] < _NEXT_TO_NO_CHANCE)
        guesses.xy[waiting] = devices.guesses.xy[slots[waiting]]
        guesses.floor[waiting] = devices.guesses.floor[slots[waiting]]
        devices.guesses.put(slots, guesses)

    @staticmethod
    def _judge(devices: DeviceTable, slots: Ints, novelty: Floats, pause_s: Floats) -> None:
        """One odd fingerprint does not put a device outside, unless it is all that there is."""
        presence = devices.presence
        share = np.where(np.isinf(pause_s), 1, np.minimum(pause_s / _NOVELTY_MEMORY_S, 0.5))
        share[novelty < _PLAINLY_INSIDE] = 1
        presence.novelty[slots] += share * (np.minimum(novelty, 2) - presence.novelty[slots])
        presence.outside[slots] = presence.novelty[slots] > np.where(presence.outside[slots], _BACK_INSIDE, 1)
