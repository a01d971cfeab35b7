"""Brings the estimates of freshly heard devices up to date, by one map."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from roomprint.science.data.fingerprints import (
    NOT_HEARD,
    NOT_LISTENING,
    Floats,
    Ints,
    Levels,
    Mask,
    any_heard,
    listening,
)
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.estimators.posterior import EncodedEstimates, Posterior, tempered
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.maps.zone_model import ZoneModel
from roomprint.science.parameters import (
    BRIEF_ROWS,
    ENTER_ABOVE,
    ENTER_ABOVE_BRIEF,
    HIGHEST_NOVELTY,
    LEARNED_STAYS_S,
    LEAVE_BELOW,
    STEP_GAP_S,
    WINDOW_S,
)
from roomprint.science.tracking.catches import Catches, CatchReader
from roomprint.science.tracking.cell_filter import CellFilter, tracked_radius_m
from roomprint.science.tracking.coverage import Coverage
from roomprint.science.tracking.devices import DeviceTable
from roomprint.science.tracking.hysteresis import is_in_doubt, put_first, shown_zones
from roomprint.science.tracking.learning.cell_levels import CellLevels
from roomprint.science.tracking.learning.learned import Learned
from roomprint.science.tracking.monitors import MonitorStatus, MonitorTable
from roomprint.science.tracking.transitions import MoveCounts
from roomprint.science.tracking.windows import Windows
from roomprint.science.tracking.zone_filter import ZoneFilter


class Placer:
    """One map's filters, and the rules for when their answers change a device's zone."""

    def __init__(
        self, radio_map: RadioMap, monitors: MonitorTable, ignoring: Collection[str], used: MoveCounts
    ) -> None:
        self.map, self._used, self._monitors = radio_map, used, monitors
        model, decoder = radio_map.model, radio_map.decoder
        self._columns = np.array([monitors[name].number for name in radio_map.monitors])
        self._ignored = np.array([name in ignoring for name in radio_map.monitors]) | ~model.surveyed
        self._cell_filter = CellFilter(radio_map)
        self._coverage = (
            Coverage(model, decoder, self._ignored) if isinstance(model, LogLinearModel) else None
        )
        cells = model.cells
        self._has_modelled_zones = not set(radio_map.zones) <= set(cells.zone[~cells.virtual].tolist())
        self._positioned = bool(model.cells.placed.any())
        brief = (
            radio_map.zone_model and not self._positioned and radio_map.zone_model.usual_rows <= BRIEF_ROWS
        )
        self._enter_above = ENTER_ABOVE_BRIEF if brief else ENTER_ABOVE
        self._learned: Learned | None = None
        self._cell_levels: CellLevels | None = None
        self._follow(radio_map.zone_model, self._columns, self._ignored)
        mass = np.bincount(decoder.zone_of, model.prior, len(decoder.zone_names))
        self._per_zone = np.divide(1, mass, out=np.zeros_like(mass), where=mass > 0).astype(np.float32)

    def use_learned(self, devices: DeviceTable, learned: Learned | None) -> None:
        """Track by what was learned from use of this map, or by the map alone. Zones' chances carry over."""
        before = self._zone_filter
        if learned and not learned.serves(self.map):
            learned = None
        if learned is self._learned:
            return
        self._learned = learned
        self._cell_levels = learned.levels_in(self.map.model.cells) if learned else None
        if self._cell_levels:
            self._cell_columns = [self._monitors[name].number for name in self._cell_levels.monitors.tolist()]
        if learned and learned.zone_model:
            columns = np.array([self._monitors[name].number for name in learned.monitors])
            self._follow(learned.zone_model, columns, learned.zone_model.known.sum(axis=0) == 0)
            is_new = ~np.isin(columns, self._columns[~self._ignored])
            self._new_columns, self._near_dbm = columns[is_new], learned.near_dbm()[is_new]
        else:
            self._follow(self.map.zone_model, self._columns, self._ignored)
        if before and self._zone_filter:
            chances = self._zone_filter.spread(before.by_zone(devices.zone_state.chances))
            devices.zone_state = replace(devices.zone_state, chances=chances)

    def use_moves(self, used: MoveCounts) -> None:
        """Bring the zone filter up to date with these moves, and add to them from now on."""
        self._used = used
        # A fit that has added states has counted the moves between them itself.
        surveyed = self.map.zone_model
        if self._zone_filter and surveyed and self.states <= len(surveyed.zone):
            self._zone_filter.learn(used)

    def _follow(self, model: ZoneModel | None, columns: Ints, ignored: Mask) -> None:
        """`columns` are the numbers of the zone model's monitors."""
        self._catch_reader = CatchReader(columns, ignored)
        self._new_columns, self._near_dbm = columns[:0], np.empty(0)  # of monitors known only from use
        self._zone_filter: ZoneFilter | None = ZoneFilter(self.map, model) if model else None
        self.states = self._zone_filter.states if self._zone_filter else 0
        self.use_moves(self._used)

    def start_in(self, devices: DeviceTable, slots: Ints, zones: Sequence[str]) -> None:
        """Start devices in these zones, unless they have been placed already or the map lacks the zone."""
        number_of = {name: number for number, name in enumerate(self.map.zones, start=1)}
        numbers = np.array([number_of.get(zone, 0) for zone in zones])
        known = (numbers > 0) & np.isinf(devices.stays.placed[slots])
        slots, numbers = slots[known], numbers[known]
        devices.guesses.zones[slots, 0], devices.stays.settled[slots] = numbers, True
        if self._zone_filter:
            self._zone_filter.start_in(devices.zone_state, slots, numbers)

    def unavailable(self, devices: DeviceTable, slots: Ints) -> Mask:
        """Which of these devices are where the listening monitors cannot follow them."""
        if not self._coverage or self._coverage.complete:
            return devices.stays.waiting[slots]
        lost = self._coverage.unavailable[self._coverage.area_of(devices.guesses, slots)]
        return np.asarray((lost & devices.stays.settled[slots]) | devices.stays.waiting[slots])

    def listened_zones(self, status: MonitorStatus) -> frozenset[str]:
        """The map's zones in which a device would be heard now."""
        if self._coverage:
            return self._coverage.reported_zones
        return frozenset(self.map.zones if status.listening[self._columns].any() else ())

    def place(
        self,
        devices: DeviceTable,
        due: Ints,
        windows: Windows,
        status: MonitorStatus,
        gains: Levels,
        now: float,
    ) -> None:
        """Update the slots that are `due`. `gains` is in dB, by monitor number."""
        if self._coverage:
            reporting = status.listening & (now - status.reported <= status.window_s)
            self._coverage.update(status.listening[self._columns], reporting[self._columns], now)
        if not len(due):
            return
        if self._learned and self._learned.gains_db:
            gains = gains + np.array(
                [self._learned.gains_db.get(name, 0) for name in status.names], np.float32
            )
        for slots, followed in self._batches(devices, windows, due, now):
            entries, spans = windows.entries_of(slots), devices.spans(slots)
            of_all = windows.fingerprints(entries, status, spans) - gains
            rssi = of_all.take(self._columns, axis=1)
            if self._has_modelled_zones:
                self._rule_out_withholders(rssi, status)
                of_all[:, self._columns] = rssi
            np.copyto(rssi, NOT_LISTENING, where=self._ignored)
            if not (usable := self._usable(devices, slots, rssi, of_all, now)).all():
                slots, rssi, of_all = slots[usable], rssi[usable], of_all[usable]
                entries, spans = windows.entries_of(slots), devices.spans(slots)
            if len(slots):
                catches = None
                if self.states:
                    missed_s = devices.rhythm.missed_s[slots]
                    catches = self._catch_reader.read(
                        windows, entries, spans, missed_s, status, gains, of_all
                    )
                self._update(devices, slots, rssi, of_all, catches, now, followed=followed)

    def _batches(
        self, devices: DeviceTable, windows: Windows, slots: Ints, now: float
    ) -> Iterator[tuple[Ints, bool]]:
        """Each with whether the cell filter placed its devices a moment ago, which narrows the search.

        Neighbours go together, so that a batch needs few of the map's tiles.
        """
        if self._cell_filter.tiled:
            followed = (now - devices.stays.placed[slots] <= WINDOW_S) & devices.stays.settled[slots]
            followed &= devices.cell_state.likeliest[slots] >= 0
            by_tile = self._cell_filter.by_tile(devices.cell_state, slots[followed])
            yield from zip(self.map.batches(by_tile), repeat(True))
            slots = windows.by_neighbourhood(slots[~followed])
        yield from zip(self.map.batches(slots), repeat(False))

    def _rule_out_withholders(self, rssi: Levels, status: MonitorStatus) -> None:
        """Where one monitor alone reports a device, count those that withhold far devices as not hearing it.

        A faint level fits every modelled room but the monitor's own, so one of them would win by chance.
        """
        withholding = (status.listening & np.isneginf(status.complete_until))[self._columns]
        rssi[(np.isfinite(rssi).sum(axis=1) == 1)[:, None] & withholding & np.isnan(rssi)] = NOT_HEARD

    def _usable(self, devices: DeviceTable, slots: Ints, rssi: Levels, of_all: Levels, now: float) -> Mask:
        """Put aside the fingerprints that must wait for monitors, and those that none of the map's heard.

        A device that is near a new monitor is placed all the same, by what has been learned of that.
        """
        stays, heard = devices.stays, any_heard(rssi)
        if len(self._new_columns):
            heard |= (of_all[:, self._new_columns] > self._near_dbm).any(axis=1) & listening(rssi).any(axis=1)
        stays.waiting[slots] = False
        if self._coverage and not self._coverage.complete:
            area, paused = (
                self._coverage.area_of(devices.guesses, slots),
                now - stays.placed[slots] > WINDOW_S,
            )
            stays.waiting[slots] = stays.settled[slots] & self._coverage.must_wait(area, rssi, paused)
        if not heard.all():
            beyond = slots[
                ~heard & listening(rssi).any(axis=1) & stays.settled[slots] & ~stays.waiting[slots]
            ]
            devices.novelty.update(beyond, np.full(len(beyond), HIGHEST_NOVELTY), np.ones(len(beyond)))
        return np.asarray(heard & ~stays.waiting[slots])

    def _update(
        self,
        devices: DeviceTable,
        slots: Ints,
        rssi: Levels,
        of_all: Levels,
        catches: Catches | None,
        now: float,
        *,
        followed: bool,
    ) -> None:
        stays, decoder = devices.stays, self.map.decoder
        settled, placed = stays.settled[slots], np.isfinite(stays.placed[slots])
        # Until a device is settled its window holds all of its readings, so the filters start afresh.
        # An outage is no reason to think that it has moved, so only the time since counts.
        since = np.maximum(stays.placed[slots], devices.presence.unwatched[slots])
        pause_s = now - since
        pause_s[~placed], pause_s[~settled] = 1, np.inf
        evidence = self._cell_filter.evidence(devices.cell_state, slots, rssi, followed=followed)
        if self._coverage and not settled.all() and self._coverage.unavailable.any():
            new = ~settled
            evidence.log_likelihood[new] += self._coverage.shortfall(evidence.cells[new], rssi[new])
        if len(self._new_columns):
            unheard = ~any_heard(rssi)
            evidence.novelty[unheard] = evidence.log_likelihood[unheard] = 0
        if self._cell_levels:
            levels = of_all[:, self._cell_columns] - devices.cell_state.gain_db[slots, None]
            evidence.log_likelihood[:] += self._cell_levels.log_likelihood(evidence.cells, levels)
        devices.novelty.update(slots, evidence.novelty.astype(float), pause_s)
        fading = devices.novelty.fading[slots] & settled

        log_alone = evidence.log_likelihood + self.map.model.log_prior.take(evidence.cells)
        if self._zone_filter and catches:
            # The zone filter has its own memory. With the cell filter's too, it would show moves late.
            posterior = for_zones = Posterior.of(evidence.cells, log_alone)
            weight = (WINDOW_S / devices.rhythm.window_s[slots]).astype(np.float32)
            if self._positioned:
                posterior = self._cell_filter.update(
                    devices.cell_state, slots, evidence.cells, log_alone, pause_s
                )
                # A burst after a pause is one noisy sample, which the last position steadies.
                if (paused := pause_s > WINDOW_S).any():
                    for_zones = for_zones.with_rows(paused, posterior)
            by_cells = decoder.zone_chances(for_zones).astype(np.float32)
            by_cells[:, 0] += np.maximum(1 - by_cells.sum(axis=1), 0)  # ground whose zone is not known
            chances = self._zone_filter.update(
                devices.zone_state, slots, catches, by_cells * self._per_zone, weight, pause_s, fading
            )
            guesses = decoder.decode(posterior, chances)
        else:
            posterior = self._cell_filter.update(
                devices.cell_state, slots, evidence.cells, log_alone, pause_s
            )
            guesses = decoder.decode(posterior)
        self._show(devices, slots, guesses, pause_s, fading, now)
        if self._zone_filter:
            guesses.chances[:] = tempered(guesses.chances, self._zone_filter.confidence_exponent)
        if decoder.gives_places:
            novelty, usual = devices.novelty.last[slots], decoder.calibration.usual_novelty
            guesses.radius_m[:] = tracked_radius_m(guesses.radius_m, rssi, novelty, usual, pause_s)
            self._hold_places(devices, slots, guesses, posterior, placed)
        devices.guesses.put(slots, guesses)
        stays.settled[slots], stays.placed[slots] = settled | placed, now

    def _hold_places(
        self, devices: DeviceTable, slots: Ints, guesses: EncodedEstimates, posterior: Posterior, placed: Mask
    ) -> None:
        """While a zone is shown in which the cell filter does not find the device, its position waits."""
        shown, zone_of = guesses.zones[:, 0], self.map.decoder.zone_of
        within = (posterior.chances * (zone_of.take(posterior.cells) == shown[:, None])).sum(axis=1)
        waits = (shown > 0) & (within < LEAVE_BELOW) & placed & (shown == devices.guesses.zones[slots, 0])
        if waits.any():
            guesses.xy[waits] = devices.guesses.xy[slots[waits]]
            guesses.floor[waits] = devices.guesses.floor[slots[waits]]

    def _show(
        self,
        devices: DeviceTable,
        slots: Ints,
        guesses: EncodedEstimates,
        pause_s: Floats,
        fading: Mask,
        now: float,
    ) -> None:
        """Apply the hysteresis to the guesses. A device that is `fading` stays in its zone."""
        stays, before = devices.stays, devices.guesses.zones[:, 0][slots]
        if not is_in_doubt(before, guesses).any():
            stays.progress[slots] = 0
            return
        # The zone filter allows for the odd fingerprint by itself. The cell filter needs a second one.
        confirm_s, pause_s = 1 if self._zone_filter else 2, np.where(fading, 0, pause_s)
        shown, progress = shown_zones(
            before, stays.progress[slots], guesses, pause_s, self._enter_above, confirm_s
        )
        held, afresh = pause_s <= 0, np.isinf(pause_s)
        shown[held], shown[afresh], progress[held] = before[held], guesses.zones[:, 0][afresh], 0
        stays.progress[slots] = progress
        if (moved := shown != before).any():
            self._count_moves(devices, slots[moved], before[moved], pause_s[moved], now)
        put_first(guesses, shown)

    def _count_moves(
        self, devices: DeviceTable, slots: Ints, left: Ints, pause_s: Floats, now: float
    ) -> None:
        """Learn from enrolled devices' stays that have just ended. Brief ones may have been mistakes."""
        stays, names = devices.stays, self.map.decoder.zone_names
        stay_s = now - stays.since[slots]
        sound = (stay_s >= LEARNED_STAYS_S[0]) & (left > 0) & (pause_s <= STEP_GAP_S)
        rows = np.flatnonzero(sound & (stays.came_from[slots] > 0) & devices.presence.kept[slots])
        for row in rows.tolist():
            self._used.add(str(names[stays.came_from[slots[row]]]), str(names[left[row]]), float(stay_s[row]))
        if len(rows):
            self.use_moves(self._used)
        stays.since[slots], stays.came_from[slots] = now, np.where(sound, left, 0)
