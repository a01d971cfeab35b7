"""What a monitor that the survey lacked hears from each of the survey's states, judged from a sample of use.

An hour of use reaches a few states. The others are predicted by a Gaussian process: states that the known
monitors hear alike are near each other, so a new monitor hears them alike too. Its doubt widens their spread.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from roomprint.science.data.fingerprints import Floats, Levels, Mask, heard, listening
from roomprint.science.estimators.tiles import Scores
from roomprint.science.maps.zone_model import ZoneModel
from roomprint.science.parameters import (
    EDGE_DB,
    LEAST_DETECTION,
    NEW_LENGTH_DB,
    NEW_PRIOR_ROWS,
    NEW_SPREADS_DB,
    NOISE_DB,
    PLACE_NOISE_DB,
    STATE_NOISE_DB,
    SURVEYED_VARIANCE,
    VISIT_ROWS,
)


def with_new_monitors(model: ZoneModel, rssi: Levels, shares: Scores, known: Mask) -> ZoneModel:
    """The model with levels from these rows wherever the survey did not have a monitor.

    `shares` is each row's chance of each state, (rows, states), and `known` the monitors that the map has.
    """
    faintest = rssi[heard(rssi)].min(initial=model.level.min())
    same_zone = model.zone[:, None] == model.zone
    covariance = _covariance(model, known, same_zone, faintest)
    level, spread, detection = model.level.copy(), model.spread.copy(), model.detection.copy()
    visited = same_zone @ (shares.T @ listening(rssi)) >= VISIT_ROWS
    # Elsewhere the map's own guess stands, if it has one. It may come from the monitor's room or position.
    guessed = ~model.known & (visited | (~known & visited.any(axis=0)))
    for monitor in np.flatnonzero(guessed.any(axis=0)):
        own = guessed[:, monitor]
        found = _emissions(rssi[:, monitor], shares, covariance, faintest)
        level[own, monitor], spread[own, monitor], detection[own, monitor] = (each[own] for each in found)
    return replace(model, level=level, spread=spread, detection=detection, known=model.known | visited)


def _covariance(model: ZoneModel, known: Mask, same_zone: Mask, faintest: float) -> Floats:
    """(states, states), in dB²: the prior on one monitor's mean levels."""
    levels = (model.detection * (model.level - faintest))[:, known]
    apart_db = cdist(levels, levels) / np.sqrt(max(known.sum(), 1))
    parts = np.exp(-apart_db / NEW_LENGTH_DB), same_zone.astype(float), np.eye(len(levels))
    return np.asarray(sum(db**2 * part for db, part in zip(NEW_SPREADS_DB, parts, strict=True)))


def _emissions(rssi: Levels, shares: Scores, covariance: Floats, faintest: float) -> tuple[Floats, ...]:
    """Each state's level, spread and detection chance at one monitor."""
    above = np.where(heard(rssi), rssi - faintest, 0).astype(float)
    trials, hits, sums, squares = np.stack([listening(rssi), heard(rssi), above, above**2]) @ shares + 1e-9
    # However long a stay is, it shows one way of standing or lying there.
    mean, doubt = _kriged(covariance, sums / trials, PLACE_NOISE_DB**2 + NOISE_DB**2 / trials)

    def with_prior(total: Floats, count: Floats, prior: Floats | float) -> Floats:
        return (total + NEW_PRIOR_ROWS * prior) / (count + NEW_PRIOR_ROWS)

    level = faintest + with_prior(sums, hits, np.maximum(mean, EDGE_DB))
    variance = with_prior((squares - sums**2 / hits).clip(0), hits, STATE_NOISE_DB**2)
    detection = with_prior(hits, trials, ndtr((mean - EDGE_DB) / np.sqrt(doubt + NOISE_DB**2)))
    spread = np.sqrt(SURVEYED_VARIANCE * variance + STATE_NOISE_DB**2 + doubt)
    return level, spread, detection.clip(LEAST_DETECTION, 1 - LEAST_DETECTION)


def _kriged(covariance: Floats, values: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The posterior mean and variance at each point, from noisy values at all, about a fitted constant."""
    precision = np.linalg.inv(covariance + np.diag(noise))
    usual, weights = precision.sum(axis=0) @ values / precision.sum(), covariance @ precision
    return usual + weights @ (values - usual), covariance.diagonal() - (weights * covariance).sum(axis=1)
