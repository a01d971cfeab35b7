"""The forward filter of the zone model, which gives each device's probability of being in each zone."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.special import log_ndtr

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.data.rowwise import at_largest, sparse_product
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.estimators.tiles import Scores
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.maps.zone_model import ZoneModel
from roomprint.science.parameters import (
    ANYWHERE_AFTER_S,
    CELL_WEIGHT,
    CONFIDENCE_EXPONENTS,
    DEVICE_GAIN_MEMORY,
    DEVICE_GAIN_PRIOR_FINGERPRINTS,
    ENTER_ABOVE,
    EVIDENCE_PER_S,
    HALF_TRUST_ROWS,
    PAUSE_WEIGHT,
    POSITION_WEIGHT,
    REACH_DB,
    STATE_WEIGHT,
    TAIL_DEGREES,
    WINDOW_S,
)
from roomprint.science.tracking.catches import Catches
from roomprint.science.tracking.transitions import MoveCounts, Transitions

_LEVELS_DBM: Final = np.arange(-120, -19, dtype=np.float32)  # at which likelihoods are tabulated
_STEPS: Final = np.arange(len(_LEVELS_DBM))
_TINY: Final = np.float32(1e-12)  # keeps products clear of subnormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class ZoneFilterState:
    """What the filter carries for each device from one fingerprint to the next."""

    chances: Scores  # (devices, states); all 0 before the first fingerprint
    gain_db: Scores  # how much louder than the survey the device is
    fingerprints: Ints

    @classmethod
    def none(cls, count: int, states: int) -> "ZoneFilterState":
        """For devices that have not been heard."""
        chances = np.zeros((count, states), np.float32)
        return cls(chances, np.zeros(count, np.float32), np.zeros(count, np.int64))


class ZoneFilter:
    """Tracks devices over a zone model's states. Zones are numbered as in the map's decoder."""

    def __init__(self, radio_map: RadioMap, model: ZoneModel) -> None:
        """`model` is the map's zone model, or one that was learned from use of it."""
        assert isinstance(radio_map.model, LogLinearModel)  # a baseline has no zone model
        field, zone_names = radio_map.model.field, radio_map.decoder.zone_names
        self._model, self._transitions = model, Transitions(model, radio_map.layout)
        self.states = len(model.zone)
        self._zone = np.searchsorted(zone_names, model.zone)
        self._members = np.eye(len(zone_names), dtype=np.float32)[self._zone]
        share = 1 / self._members.sum(axis=0)[self._zone]
        self._prior = (share / share.sum()).astype(np.float32)

        # After a short survey, or with one a zone, the states are crude and the estimator says more.
        rows, zones = model.usual_rows, np.unique(self._zone)
        trust = min(rows / (rows + HALF_TRUST_ROWS), 1 if self.states > len(zones) else 0.5)
        self._cell_weight = np.float32(
            POSITION_WEIGHT if field.cells.placed.any() else CELL_WEIGHT * (1 - trust)
        )
        self.confidence_exponent = float(np.interp(trust, (0, 1), CONFIDENCE_EXPONENTS))
        weight = np.float32(STATE_WEIGHT * trust)
        level, spread, detection = (each.T[:, None] for each in (model.level, model.spread, model.detection))
        tails = np.log1p(((_LEVELS_DBM[:, None] - level) / spread) ** 2 / TAIL_DEGREES)
        caught = np.log(detection / spread) - (TAIL_DEGREES + 1) / 2 * tails
        self._caught = (weight * caught).reshape(-1, self.states)  # (monitors times levels, states)
        self._missed = weight * np.log1p(-model.detection.T)
        # A weak device is missed wherever its gain takes a level below the sensitivity.
        margin = (model.level - field.sensitivity_dbm) / model.spread
        in_reach = np.exp(log_ndtr(margin - REACH_DB / model.spread) - log_ndtr(margin))
        self._missed_weak = weight * np.log1p(-model.detection * in_reach).T - self._missed
        self.learn(MoveCounts())

    def learn(self, used: MoveCounts) -> None:
        """Bring the transition matrix up to date with the moves that have been tracked."""
        rates = self._transitions.rates(used)
        self._leaving = rates.sum(axis=1).astype(np.float32)
        self._jumps = (rates / np.maximum(self._leaving, _TINY)[:, None]).astype(np.float32)
        self._one_second = self._predicted(np.eye(self.states, dtype=np.float32), np.ones(1))

    def by_zone(self, chances: Scores) -> Scores:
        """The states' chances summed by zone, (rows, zones)."""
        return np.asarray(chances.dot(self._members))

    def spread(self, by_zone: Scores) -> Scores:
        """The zones' chances shared evenly among their states, (rows, states)."""
        return np.asarray(by_zone[:, self._zone] / self._members.sum(axis=0)[self._zone])

    def start_in(self, state: ZoneFilterState, slots: Ints, zones: Ints) -> None:
        """Start devices that were last known to be in these zones."""
        own = self._members.T[zones]
        own /= np.maximum(own.sum(axis=1, keepdims=True), 1)
        state.chances[slots] = ENTER_ABOVE * own + (1 - ENTER_ABOVE) * self._prior

    def update(
        self,
        state: ZoneFilterState,
        slots: Ints,
        catches: Catches,
        by_cells: Scores,
        weight: Scores,
        pause_s: Floats,
        fading: Mask,
    ) -> Scores:
        """Take one fingerprint per slot into the state, and return the zones' chances, (slots, zones).

        `by_cells` is the estimator's likelihood of each zone, and `weight` how much of it is new.
        `pause_s` is the time since the last update, and infinite to start afresh. The fingerprint
        of a device that is `fading` fits no zone, and is left out.
        """
        chances, gain_db = state.chances.take(slots, axis=0), state.gain_db[slots]
        log_likelihood = self._log_likelihood(catches, gain_db)
        by_zone = np.log(by_cells + _TINY)
        by_zone *= self._cell_weight * weight[:, None]
        log_likelihood += by_zone.take(self._zone, axis=1)
        log_likelihood -= at_largest(log_likelihood, log_likelihood)[:, None]
        least = np.float32(-EVIDENCE_PER_S) * ~fading
        if (pause_s == 1).all():  # as it is while a recording is played
            chances = chances.dot(self._one_second)
        else:
            chances = self._predicted(chances, pause_s)
            least *= np.minimum(np.maximum(pause_s, 1), WINDOW_S)
            if (pause_s > WINDOW_S).any():
                # Tempering allows for errors that a fingerprint shares with the last. A pause lessens those.
                log_likelihood *= np.interp(pause_s, (WINDOW_S, 2 * WINDOW_S), (1, PAUSE_WEIGHT))[:, None]
        chances *= np.exp(np.maximum(log_likelihood, least[:, None], out=log_likelihood), out=log_likelihood)
        chances /= chances.sum(axis=1, keepdims=True)
        chances += _TINY
        state.chances[slots] = chances
        self._learn_gains(state, slots, catches, chances.argmax(axis=1))
        return self.by_zone(chances)

    def _predicted(self, chances: Scores, pause_s: Floats) -> Scores:
        """At most one move is made in a pause, but a long pause may end anywhere."""
        if len(pause_s) > 1 and (pause_s == pause_s[0]).all():  # as it is while all are heard each second
            pause_s = pause_s[:1]
        pause = np.minimum(pause_s, 10 * ANYWHERE_AFTER_S).astype(np.float32)[:, None]
        moving = (1 - np.exp(-pause * self._leaving)) * chances
        chances -= moving
        chances += moving @ self._jumps
        if (paused := pause > WINDOW_S).any():
            chances -= paused * np.expm1(-((pause / ANYWHERE_AFTER_S) ** 2)) * (self._prior - chances)
        return chances

    def _log_likelihood(self, catches: Catches, gain_db: Scores) -> Scores:
        step = np.rint(catches.rssi - gain_db[catches.row] - _LEVELS_DBM[0]).astype(np.int64)
        column = catches.monitor * len(_LEVELS_DBM) + _STEPS.take(step, mode="clip")
        starts = catches.row.searchsorted(np.arange(len(gain_db) + 1))
        found = sparse_product(np.ones(len(column), np.float32), column, starts, self._caught)
        if np.count_nonzero(catches.misses):
            weakness = np.minimum(np.maximum(gain_db / -REACH_DB, 0), 1)[:, None]
            found += catches.misses @ self._missed
            found += (weakness * catches.misses) @ self._missed_weak
        return found

    def _learn_gains(self, state: ZoneFilterState, slots: Ints, catches: Catches, likeliest: Ints) -> None:
        """The running mean of how much louder each device is than its likeliest state."""
        links, gain_db = likeliest[catches.row] * len(self._missed) + catches.monitor, state.gain_db[slots]
        weight = self._model.detection.take(links)
        excess = catches.rssi - self._model.level.take(links) - gain_db[catches.row]
        total = np.bincount(catches.row, weight, len(slots))
        error = np.bincount(catches.row, weight * excess, len(slots)) / np.maximum(total, _TINY)
        seen = state.fingerprints[slots] = np.minimum(state.fingerprints[slots] + 1, DEVICE_GAIN_MEMORY)
        state.gain_db[slots] = gain_db + error / (seen + DEVICE_GAIN_PRIOR_FINGERPRINTS)
