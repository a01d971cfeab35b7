"""Learning how much louder each monitor reads than it did in the survey."""

import numpy as np
from scipy.special import softmax

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.fingerprints import Floats, Levels, Mask, heard
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import POINT_M, numbered, squares
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.field import SignalField, learn_field
from roomprint.science.estimators.measurement import detection_probability
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import GAIN_READINGS, GAIN_ROUNDS, MONITOR_GAIN_SPREAD_DB, PLACE_NOISE_DB
from roomprint.science.spatial.cells import Cells, with_floors
from roomprint_shared.errors import BadInputError


@refuses_tables
def learn_gains(radio_map: RadioMap, walk: Survey) -> dict[str, float]:
    """Each monitor's gain in dB, from fingerprints taken in known zones or at known points.

    The carried device's own power cannot be told from a gain common to all monitors, and neither
    matters, so the gains average 0. A monitor that hardly heard the walk is left out.
    """
    field = _field_of(radio_map)
    walk = with_floors(on_reference_band(radio_map.layout.label(walk)), radio_map.layout)
    level = walk.levels_at(radio_map.monitors) - np.float32(field.sensitivity_dbm)
    place = numbered(squares(walk, POINT_M), walk.device)
    stays = []
    for rows in (np.flatnonzero(place == number) for number in np.unique(place)):
        if (cells := _cells_at(field.cells, walk.take(rows[:1]))).any():
            stays.append((level[rows], *field.at(cells)))
    if not stays:
        raise BadInputError("the walk has no fingerprint from a zone or position that the map knows")

    gains = np.zeros(len(radio_map.monitors))
    for _ in range(GAIN_ROUNDS):
        compared = [_compared(*stay, gains) for stay in stays]
        excess, trust = (np.array(column) for column in zip(*compared, strict=True))
        # Each stay has its own power too: the device may be in a pocket, or far from every monitor.
        power = (trust * (excess - gains)).sum(axis=1) / (trust.sum(axis=1) + 1)
        doubt = (PLACE_NOISE_DB / MONITOR_GAIN_SPREAD_DB) ** 2
        centred = excess - power[:, None]
        gains = (trust * centred).sum(axis=0) / (trust.sum(axis=0) + doubt)
    readings = sum((heard(own) & ~np.isnan(mapped).all(axis=0)).sum(axis=0) for own, mapped, _ in stays)
    known = np.flatnonzero(readings >= GAIN_READINGS)
    if not len(known):
        raise BadInputError(f"no monitor of the map heard the walk {GAIN_READINGS} times")
    return {radio_map.monitors[at]: round(float(gains[at] - gains[known].mean()), 1) for at in known}


def _field_of(radio_map: RadioMap) -> SignalField:
    model = radio_map.model
    if isinstance(model, LogLinearModel):
        return model.field
    cells = model.cells.take(model.classifier.labels_)
    survey = Survey.from_levels(
        radio_map.monitors, model.classifier.rssi_, floor=cells.floor, zone=cells.zone, xy=cells.xy
    )
    return learn_field(survey, radio_map.layout, interpolate=False)


def _cells_at(cells: Cells, row: Survey) -> Mask:
    """The cells in which one row may have been taken."""
    on_floor = (cells.floor == row.floor[0]) | (row.floor[0] == "")
    if row.has_position[0] and (near := cells.placed & on_floor).any():
        distance = np.where(near, np.linalg.norm(cells.xy - row.xy, axis=1), np.inf)
        if distance.min() <= 2 * cells.spacing_m():
            return np.asarray(distance <= distance.min() + POINT_M)
    return np.asarray((cells.zone == row.zone[0]) & row.has_zone[0])


def _compared(level: Levels, expected: Levels, audibility: Levels, gains: Floats) -> tuple[Floats, Floats]:
    """By how much each monitor read one stay louder than the map says, and how far to trust that."""
    # Near the sensitivity only the loud tail is heard, which hides a gain.
    clear = np.nan_to_num(detection_probability(expected, audibility))
    weight = heard(level)[:, None] * clear
    residual = np.nan_to_num(level[:, None] - expected, neginf=0)  # (rows, cells, monitors)
    # Where in the zone each row was taken is not known, so its cells share it by how well they fit.
    known = heard(level)[:, None] & ~np.isnan(expected)
    left = (residual - gains) * known
    squares = (left**2).sum(axis=2) - left.sum(axis=2) ** 2 / (known.sum(axis=2) + 0.5)
    weight = weight * softmax(-squares / (2 * (2 * PLACE_NOISE_DB) ** 2), axis=1)[:, :, None]
    total = weight.sum(axis=(0, 1))
    return (weight * residual).sum(axis=(0, 1)) / np.maximum(total, 1e-9), total / max(
        len(level), GAIN_READINGS
    )
