"""Fits a sample of use to a map, by expectation-maximisation.

Each fit starts again from the map, and keeps the map's own states beside the new ones. So errors do not build
up from one fit to the next, and a device that is left out of the sample leaves no trace.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data.fingerprints import (
    NOT_LISTENING,
    Levels,
    Mask,
    Names,
    any_heard,
    heard,
    listening,
)
from roomprint.science.data.grouping import squares
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.measurement import detection_probability
from roomprint.science.estimators.models import LogLinearModel, posterior_of
from roomprint.science.estimators.tiles import Scores
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.maps.zone_model import ZoneModel, learn_zone_model, state_budget
from roomprint.science.parameters import (
    ALIKE_DB,
    FEWEST_SAMPLE_ROWS,
    GAIN_DETECTION,
    LEARNING_ROUNDS,
    LEAST_SUPPORT,
    MAX_USE_STATES,
    ROUGH_ROWS,
    SURVEYED_ROW_VOTES,
    UNHEARD_S,
    UNKNOWN_SPREAD_DB,
    USE_GAIN_ROUNDS,
    USE_OVER_SURVEY,
    USE_SQUARE_M,
    USE_WEIGHT,
    VISIT_ROWS,
)
from roomprint.science.tracking.learning.cell_fitting import fit_cell_levels, unsurveyed_cells
from roomprint.science.tracking.learning.gains import Expected, without_gains
from roomprint.science.tracking.learning.learned import Learned
from roomprint.science.tracking.learning.new_monitors import with_new_monitors
from roomprint.science.tracking.learning.positions import cells_at, located
from roomprint.science.tracking.learning.sample import clock_of, gaps_s, windowed
from roomprint.science.tracking.learning.smoothing import ZoneSmoother
from roomprint.science.tracking.spot_filter import LEAVE_DB
from roomprint.science.tracking.spots import ANY_DEVICE, SAME_DEVICE, Spot, distances_db, floored, levels_of


class Fit(NamedTuple):
    """What a sample taught, and how much of the site it covered."""

    learned: Learned
    zones: dict[str, list[str]]  # by monitor: those in which it has listened to enough of the sample


def can_learn(radio_map: RadioMap) -> bool:
    """Whether use can add to a map. It needs the default estimator, and zones or surveyed positions."""
    if radio_map.zone_model:
        return True
    cells = radio_map.model.cells
    return isinstance(radio_map.model, LogLinearModel) and bool((cells.placed & ~cells.virtual).any())


def learn_from_use(
    radio_map: RadioMap, sample: Survey, changed: Collection[str] = (), spots: Sequence[Spot] = ()
) -> Fit | None:
    """None if the sample has nothing to add, or the map cannot learn.

    The map no longer describes the `changed` monitors. Nothing is learned against the corrections' `spots`.
    """
    if not can_learn(radio_map):
        return None
    assert isinstance(radio_map.model, LogLinearModel)
    hearing = list(compress(sample.monitors, heard(sample.rssi).sum(axis=0)))
    monitors = tuple(dict.fromkeys((*radio_map.monitors, *hearing)))
    known = np.pad(radio_map.model.surveyed, (0, len(monitors) - len(radio_map.monitors)))
    known &= ~np.isin(monitors, list(changed))
    # A monitor that heard nothing of the sample may only be broken for now.
    rows = sample.with_monitors(hearing).with_monitors(monitors)
    clock = clock_of(rows)
    last_heard = np.maximum.accumulate(np.where(any_heard(rows.rssi[:, known]), clock, -np.inf))
    rows = rows.take(clock - last_heard <= UNHEARD_S)
    if len(rows) < FEWEST_SAMPLE_ROWS:
        return None

    field, at_spot = radio_map.model.field, _at_spots(rows, spots)
    surveyed = _widened(radio_map.zone_model, known) if radio_map.zone_model else None
    gains_db: dict[str, float] = {}
    # A modelled map is too rough to measure a gain against.
    if surveyed and surveyed.rows.any():
        rows, gains_db = without_gains(rows, partial(_in_states, radio_map, surveyed, known), USE_GAIN_ROUNDS)
    elif (field.cells.placed & ~field.cells.virtual).any():
        # Further rounds would shift all the positions to suit a gain, and so make a false one grow.
        rows, gains_db = without_gains(rows, partial(_in_cells, radio_map, field, known), rounds=1)

    cell_levels, unsurveyed = None, unsurveyed_cells(field, known)
    if unsurveyed[:, heard(rows.rssi).any(axis=0)].any():
        # The map's position is wrong wherever its zone had to be corrected.
        fingerprints = located(radio_map, rows, known).take(np.flatnonzero(~at_spot.any(axis=1)))
        cell_levels = fit_cell_levels(field, fingerprints, unsurveyed)

    changes = bool(gains_db or cell_levels)
    if not surveyed:
        return Fit(Learned(monitors, None, gains_db, cell_levels), {}) if changes else None
    unknown = (~surveyed.known & listening(rows.rssi).any(axis=0)).any()
    if not (changes or unknown or _adds_states(surveyed, rows)):
        return None
    model, zones = _zone_model(radio_map, surveyed, rows, known, at_spot, spots)
    return Fit(Learned(monitors, model, gains_db, cell_levels), zones)


def _adds_states(surveyed: ZoneModel, rows: Survey) -> bool:
    """A long survey has seen how the zones are lived in, and with true labels."""
    return bool(len(rows) >= USE_OVER_SURVEY * surveyed.rows.sum())


def _zone_model(
    radio_map: RadioMap, surveyed: ZoneModel, rows: Survey, known: Mask, at_spot: Mask, spots: Sequence[Spot]
) -> tuple[ZoneModel, dict[str, list[str]]]:
    """The model with what the rows add to it, and the zones in which each monitor listened to them."""
    model, gap_s, names = surveyed, gaps_s(rows), radio_map.decoder.zone_names
    budget = min(MAX_USE_STATES, state_budget(len(known)) - len(surveyed.zone))
    adds_states, spot_zones = _adds_states(surveyed, rows), np.array([spot.zone for spot in spots], np.str_)
    log_by_cells, outside = _by_cells(radio_map, rows, known)
    # At first, rows that only new monitors heard take the zone of the rows around them.
    by_known = _only(rows.rssi, known & any_heard(windowed(rows)[:, known])[:, None])
    for rssi in [by_known] + [rows.rssi] * (LEARNING_ROUNDS - 1):
        smoother = ZoneSmoother(radio_map, model)
        chances = smoother.smooth(rssi, log_by_cells, gap_s)
        rows = replace(rows, zone=names[smoother.by_zone(chances).argmax(axis=1)])
        used = ~outside & ~(at_spot & (rows.zone[:, None] != spot_zones)).any(axis=1)
        model = _filled(radio_map, surveyed, rows, known, used)
        if adds_states and (lived := learn_zone_model(rows.take(used), radio_map.recipe.seed, budget)):
            model = ZoneModel.joined([model, _uncontested(lived, model)])
    inside = rows.take(used & rows.has_zone)
    listened = zip(rows.monitors, listening(inside.rssi).T, strict=True)
    return model, {name: _visited(inside.zone[own]) for name, own in listened}


def _at_spots(rows: Survey, spots: Sequence[Spot]) -> Mask:
    """(rows, spots): which rows were taken at a spot that applies to their device."""
    own = rows.device[:, None] == np.array([spot.device for spot in spots], np.str_)
    levels, shrinkage = floored(windowed(rows)), np.where(own, SAME_DEVICE, ANY_DEVICE)
    near = distances_db(levels, levels_of(spots, rows.monitors), shrinkage) < LEAVE_DB[0]
    return np.asarray(near & (own | np.array([spot.shared for spot in spots], bool)))


def _only(rssi: Levels, monitors: Mask) -> Levels:
    return np.where(monitors, rssi, np.float32(NOT_LISTENING))


def _widened(model: ZoneModel, known: Mask) -> ZoneModel:
    """With a column for each monitor. One that is not `known` is alike in every state, so it says nothing."""

    def columns(values: NDArray[Any], unknown: np.generic) -> NDArray[Any]:
        return np.where(known, np.pad(values, ((0, 0), (0, len(known) - values.shape[1]))), unknown)

    return replace(
        model,
        level=columns(model.level, model.level.mean()),
        spread=columns(model.spread, np.float32(UNKNOWN_SPREAD_DB)),
        detection=columns(model.detection, np.float32(0.5)),
        known=columns(model.known, np.False_),
    )


def _by_cells(radio_map: RadioMap, rows: Survey, known: Mask) -> tuple[Scores, Mask]:
    """The estimator's log likelihood of each zone, and which rows are like nothing in the survey."""
    model, decoder = radio_map.model, radio_map.decoder
    rssi = _only(windowed(rows), known)[:, : len(radio_map.monitors)]
    mass = np.bincount(decoder.zone_of, model.prior, len(decoder.zone_names))
    chances, outside = np.tile(mass.astype(np.float32), (len(rows), 1)), np.ones(len(rows), bool)
    # A device that the map's monitors miss is still inside if it is near a new one.
    for level in rows.rssi.T[~known]:
        outside &= ~(level > np.median(level[heard(level)])) if heard(level).any() else True
    for batch in radio_map.batches(np.flatnonzero(any_heard(rssi))):
        evidence = model.evidence(rssi[batch])
        chances[batch], outside[batch] = (
            decoder.zone_chances(posterior_of(model, evidence)),
            evidence.novelty > 1,
        )
    chances[:, 0] += np.maximum(1 - chances.sum(axis=1), 0)  # ground whose zone is not known
    return np.log(chances / np.where(mass > 0, mass, np.inf) + 1e-12, dtype=np.float32), outside


def _in_states(radio_map: RadioMap, model: ZoneModel, known: Mask, rows: Survey) -> Expected:
    """The levels of the states that the rows are likely to be in."""
    smoother, (log_by_cells, outside) = ZoneSmoother(radio_map, model), _by_cells(radio_map, rows, known)
    chances = smoother.smooth(_only(rows.rssi, known), log_by_cells, gaps_s(rows))
    # After a minute or less in each zone, the states' spreads and detection chances are themselves rough.
    rough = model.usual_rows <= ROUGH_ROWS
    # Near the sensitivity only the loud tail is heard, which hides a gain.
    in_range = model.detection > (0.5 if rough else GAIN_DETECTION)
    clear = (chances @ (in_range & model.known & (model.rows > 0)[:, None]) > 0.5) & ~outside[:, None]
    precision = (clear if rough else clear / (chances @ model.spread) ** 2).astype(np.float32)
    return Expected(chances @ model.level, precision, smoother.by_zone(chances).argmax(axis=1))


def _in_cells(radio_map: RadioMap, field: SignalField, known: Mask, rows: Survey) -> Expected:
    """The levels of the cells that are nearest to the rows' positions."""
    rows = located(radio_map, rows, known)
    cell, new = cells_at(field.cells, rows), ((0, 0), (0, len(known) - len(radio_map.monitors)))
    level, audibility = (np.pad(each, new) for each in field.at(cell))
    clear = (detection_probability(level, audibility) > GAIN_DETECTION) & known
    clear &= (rows.has_position & ~field.cells.beyond_survey()[cell])[:, None]
    level += np.float32(field.sensitivity_dbm)
    return Expected(level, clear.astype(np.float32), squares(rows, USE_SQUARE_M))


def _filled(radio_map: RadioMap, model: ZoneModel, rows: Survey, known: Mask, used: Mask) -> ZoneModel:
    """The survey's states, with levels from the `used` rows where the survey did not have the monitor."""
    if model.known.all():
        return model
    # Each row is shared among the states of its zone by what the known monitors heard.
    log_by_zone = np.where(
        radio_map.decoder.zone_names == rows.zone[:, None], np.float32(0), np.float32(-1e6)
    )
    shares = ZoneSmoother(radio_map, model).smooth(_only(rows.rssi, known), log_by_zone, gaps_s(rows))
    return with_new_monitors(model, rows.rssi[used], shares[used], known)


def _uncontested(lived: ZoneModel, surveyed: ZoneModel) -> ZoneModel:
    """The states from use, without those that sound more like another zone.

    One stay in the wrong zone would otherwise become a state, and draw every later stay at that spot to it.
    """
    both = ZoneModel.joined([surveyed, lived])
    shared = np.minimum(lived.detection[:, None], both.detection)
    squares = shared * ((lived.level[:, None] - both.level) / ALIKE_DB) ** 2
    squares += 2 * (lived.detection[:, None] - both.detection) ** 2
    votes = np.exp(-squares.sum(axis=2) / 2) * np.append(SURVEYED_ROW_VOTES * surveyed.rows, lived.rows)
    support = (votes * (lived.zone[:, None] == both.zone)).sum(axis=1) / votes.sum(axis=1)
    kept = lived.take(support >= LEAST_SUPPORT)
    # Moves between labels that the map gave itself are partly its mistakes.
    return replace(kept, moves=kept.moves * np.where(kept.zone[:, None] == kept.zone, 1, USE_WEIGHT))


def _visited(zones: Names) -> list[str]:
    names, rows = np.unique(zones, return_counts=True)
    return list(names[rows >= VISIT_ROWS].tolist())
